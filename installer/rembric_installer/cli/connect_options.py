"""The options that choose a backend or the registry, prepare a server, or upgrade this tool."""

from argparse import ArgumentParser, Namespace

from rembric_hooks.backends import REGISTRIES, backend_names

BACKEND_ONLY = ("token_command", "oauth", "env_var", "recall_tool", "query_argument", "server_command")
# Each of these options needs one of those.
NEEDS = {
    BACKEND_ONLY: ("backend",),
    ("registry_local", "registry_publish"): ("registry",),
    ("url", "no_verify"): ("backend", "registry"),
    ("token_stdin",): ("backend", "registry", "server"),
    ("token", "port", "bind", "up"): ("server",),
    ("fetch",): ("update",),
    ("ref",): ("fetch",),
}
CLASHES = {
    "backend": ("another command", "scope", "fetch", "server"),
    "registry": ("another command", "scope", "fetch", "server"),
    "server": ("another command", "scope", "fetch", "host"),
    "fetch": ("scope",),
    "token": ("token_stdin",),
}
TOKEN_ON_STDIN = "--token-stdin takes no value: it reads the token from standard input"


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("where memories go (alone, or with --host)").add_argument
    add("--backend", choices=backend_names(), metavar="B", help=", ".join(backend_names()))
    add("--registry", choices=REGISTRIES, metavar="R", help=f"a skills registry: {', '.join(REGISTRIES)}")
    add("--url", help="the server's address")
    add("--token-stdin", action="store_true", help="read the token from standard input")
    add("--token-command", metavar="CMD", help="a shell command that prints the token when it is needed")
    add("--oauth", action="store_true", help="let each host sign in to the server by itself")
    add("--no-verify", action="store_true", help="save without asking the server")
    add("--env-var", action="append", metavar="NAME", help="pass this variable on to the server")
    add("--recall-tool", metavar="NAME", help="custom: the tool that hooks call with each prompt")
    add("--query-argument", metavar="NAME", help="custom: its argument for the prompt (query)")
    add("--registry-local", action="store_true", help="run the registry's own server on this machine")
    add("--registry-publish", action="store_true", help="offer the registry's tools that publish")

    add = parser.add_argument_group("a Rembric server of your own").add_argument
    add("--server", action="store_true", help="write its compose file and .env in this folder")
    add("--port", type=int, metavar="N", help="the port to publish (8787)")
    add("--bind", metavar="ADDRESS", help="the address to publish on (127.0.0.1)")
    add("--token", metavar="T", help="the admin token, in place of a random one; --token-stdin is safer")
    add("--up", action="store_true", help="start it, and wait until it is healthy")

    add = parser.add_argument_group("with --update").add_argument
    add("--fetch", action="store_true", help="first upgrade this tool, from where it was installed from")
    add("--ref", metavar="TAG", help="the tag or version to fetch")


def parse(parser: ArgumentParser, arguments: list[str]) -> Namespace:
    """What follows ``--`` is a server's command. A stray word may be a token, and so is not repeated."""
    end = [*arguments, "--"].index("--")
    if any(word.startswith("--token-stdin=") for word in arguments[:end]):
        parser.error(TOKEN_ON_STDIN)
    options, strays = parser.parse_known_args(arguments[:end])
    if flags := [word.partition("=")[0] for word in strays if word.startswith("-")]:
        parser.error(f"unrecognized arguments: {' '.join(flags)}")
    if strays:
        parser.error(TOKEN_ON_STDIN if options.token_stdin else f"unrecognized arguments: {' '.join(strays)}")
    options.server_command = arguments[end + 1 :] or None
    _check(parser, options)
    if (options.backend or options.registry) and not (options.command or options.host):
        options.command = "update"
    if options.fetch or options.server:
        options.pull = options.command == "update"
        options.command = "fetch" if options.fetch else "server"
    return options


def _check(parser: ArgumentParser, options: Namespace) -> None:
    given = {name for name, value in vars(options).items() if value is not None and value is not False}
    given.add(options.command)
    for names, needed in NEEDS.items():
        for name in given.intersection(names):
            if given.isdisjoint(needed):
                hint = "; for a backend's token use --token-stdin" if name == "token" else ""
                parser.error(f"{_flag(name)} goes with {' or '.join(map(_flag, needed))}{hint}")
            if getattr(options, name) == "":
                parser.error(f"{_flag(name)} is empty")
    if not options.host:
        given.discard("host")
    if options.scope == "user":
        given.discard("scope")
    if options.command not in (None, "install", "update"):
        given.add("another command")
    for name, others in CLASHES.items():
        for other in given.intersection(others) if name in given else ():
            shown = options.command if other == "another command" else other
            parser.error(f"{_flag(name)} does not go with {_flag(shown)}")


def _flag(name: str) -> str:
    return "-- COMMAND" if name == "server_command" else "--" + name.replace("_", "-")
