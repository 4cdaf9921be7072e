"""Hermes. It has no compaction event: the shim reports a summary that has turned up in the history."""

from rembric_hooks.dialects.base import text_of
from rembric_hooks.dialects.shim import ShimDialect
from rembric_hooks.events import Event, EventName, Json, Request

UNATTENDED_PLATFORMS = frozenset({"cron", "curator"})
SKILL_OPENING = '[IMPORTANT: The user has invoked the "'
SKILL_ARGUMENTS = "The user has provided the following instruction alongside the skill invocation: "
SUMMARY_OPENING = "[CONTEXT COMPACTION"
SUMMARY_CLOSING = "--- END OF CONTEXT SUMMARY"


class HermesDialect(ShimDialect):
    host = agent = "hermes"
    editing_tools = frozenset({"patch", "write_file"})
    host_written = ("[IMPORTANT: ", "Review the conversation above and ")

    def tool_name(self, server: str, tool: str) -> str:
        return super().tool_name(server, tool).replace("-", "_")

    def parse(self, name: EventName, payload: Json, request: Request) -> list[Event]:
        # The background review borrows the session's id, so its answer would replace the user's turn's.
        prompt = text_of(payload, "prompt")
        if text_of(payload, "platform") in UNATTENDED_PLATFORMS or (prompt and not self.typed(prompt)):
            return []
        return super().parse(name, payload, request)

    def typed(self, prompt: str) -> str:
        """A skill arrives with its whole body; this gives back the command."""
        if not prompt.startswith(SKILL_OPENING):
            return super().typed(prompt)
        skill = prompt.removeprefix(SKILL_OPENING).partition('"')[0]
        arguments = prompt.partition(SKILL_ARGUMENTS)[2].partition("\n\n[Runtime note:")[0]
        return f"/{skill} {arguments}".strip()

    def summary(self, payload: Json) -> str:
        text = super().summary(payload)
        if SUMMARY_OPENING in text:  # one line of instructions to the model
            text = text.partition(SUMMARY_OPENING)[2].partition("\n")[2]
        return text.partition(SUMMARY_CLOSING)[0].strip()
