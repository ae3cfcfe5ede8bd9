"""Shows the core's warnings on the node that is running, since few people watch the console."""

import logging

from comfy_execution.utils import get_executing_context
from server import PromptServer

from .. import generaser_core


class ShowOnNode(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if running := get_executing_context():
            PromptServer.instance.send_progress_text(record.getMessage(), running.node_id)


def show_warnings_on_nodes() -> None:
    logging.getLogger(generaser_core.__name__).addHandler(ShowOnNode(logging.WARNING))
