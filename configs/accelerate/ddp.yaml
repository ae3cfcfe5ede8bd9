# Each GPU holds the whole model. Flags of `accelerate launch` override these values.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_machines: 1
num_processes: 8
rdzv_backend: static
