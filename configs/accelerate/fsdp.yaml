# The GPUs share the weights, the gradients and the optimiser. Not yet run on GPUs.
# Flags of `accelerate launch` override these values.
compute_environment: LOCAL_MACHINE
distributed_type: FSDP
num_machines: 1
num_processes: 8
rdzv_backend: static
fsdp_config:
  fsdp_version: 2
  fsdp_auto_wrap_policy: TRANSFORMER_BASED_WRAP
  fsdp_transformer_layer_cls_to_wrap: WanAttentionBlock
  fsdp_reshard_after_forward: true
  fsdp_cpu_ram_efficient_loading: false
