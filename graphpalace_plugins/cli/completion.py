"""Print the script that gives a shell its completion."""

import click


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that makes Tab complete in a shell.

    \b
    bash, in ~/.bashrc:  eval "$(graphpalace completion bash)"
    zsh, in ~/.zshrc:    eval "$(graphpalace completion zsh)"
    fish, once:          graphpalace completion fish > ~/.config/fish/completions/graphpalace.fish
    """
    from click.shell_completion import BashComplete, FishComplete, ZshComplete

    completer = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}[shell]
    script = completer(context.find_root().command, {}, "graphpalace", "_GRAPHPALACE_COMPLETE").source()
    click.echo(script.encode())  # as bytes, or Windows would add carriage returns


COMMANDS = [completion]
