"""A model for real agent programs, in each one's protocol: it runs some shell commands in order, then answers.

Each reply counts 100 tokens in, of which 10 were cached, and 20 out.
"""

import json

SUBMIT = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"


def scripted(commands, answer="Done."):
    """`commands` is a list, or a function that makes one from the request's text."""

    def reply(request):
        path, text = request.path.split("?")[0], request.body.decode()
        protocol, mark = next(found for end, found in _PROTOCOLS.items() if path.endswith(end))
        script = commands(text) if callable(commands) else commands
        done = text.replace('": "', '":"').count(mark)
        command = script[done] if done < len(script) and request.json.get("tools") else None
        return protocol(request.json, done, command, answer)

    return reply


def _events(*events, named=True):
    lines = (f"{'event: ' + e['type'] + chr(10) if named else ''}data: {json.dumps(e)}\n\n" for e in events)
    return 200, "".join(lines), {"Content-Type": "text/event-stream"}


def _messages(body, number, command, answer):
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": answer}
    if command:
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": "Bash", "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps({"command": command})}
    usage = {"input_tokens": 90, "cache_read_input_tokens": 10, "output_tokens": 1}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": body["model"], "content": []}
    stop = {"stop_reason": "tool_use" if command else "end_turn"}
    return _events(
        {"type": "message_start", "message": message | {"usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 20}},
        {"type": "message_stop"},
    )


def _responses(body, number, command, answer):
    item = {"type": "message", "id": "m", "role": "assistant", "content": [{"type": "output_text", "text": answer}]}
    if command:
        arguments = json.dumps({"cmd": command})
        item = {"type": "function_call", "call_id": f"call_{number}", "name": "exec_command", "arguments": arguments}
    usage = {"input_tokens": 100, "input_tokens_details": {"cached_tokens": 10}, "output_tokens": 20}
    ended = {"id": f"r{number}", "error": None, "usage": usage | {"total_tokens": 120}}
    return _events(
        {"type": "response.created", "response": {"id": f"r{number}"}},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": ended},
    )


def _chat(body, number, command, answer):
    function = {"name": "bash", "arguments": json.dumps({"command": command or SUBMIT})}
    calls = [{"id": f"call_{number}", "type": "function", "function": function}]
    message = {"role": "assistant", "content": "Working." if command else answer, "tool_calls": calls}
    usage = {"prompt_tokens": 100, "prompt_tokens_details": {"cached_tokens": 10}, "completion_tokens": 20}
    return {
        "id": f"c{number}",
        "object": "chat.completion",
        "created": 1,
        "model": body["model"],
        "choices": [{"index": 0, "finish_reason": "tool_calls", "message": message}],
        "usage": usage | {"total_tokens": 120},
    }


def _gemini(body, number, command, answer):
    part = (
        {"functionCall": {"name": "run_shell_command", "args": {"command": command}}} if command else {"text": answer}
    )
    usage = {"promptTokenCount": 100, "cachedContentTokenCount": 10, "candidatesTokenCount": 20, "totalTokenCount": 120}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return _events({"candidates": [candidate], "usageMetadata": usage}, named=False)


_PROTOCOLS = {
    "/messages": (_messages, '"type":"tool_result"'),
    "/responses": (_responses, '"type":"function_call_output"'),
    "/chat/completions": (_chat, '"role":"tool"'),
    ":streamGenerateContent": (_gemini, '"functionResponse":'),
}
