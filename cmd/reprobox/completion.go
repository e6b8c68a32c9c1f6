package main

import (
	"fmt"
	"io"

	"github.com/urfave/cli/v2"
)

// bashCompletion also works in zsh. It asks reprobox for commands and flags, and otherwise completes file names.
const bashCompletion = `_reprobox() {
  local word=${COMP_WORDS[COMP_CWORD]} asked=()
  if [ "$COMP_CWORD" -gt 1 ]; then
    [[ $word == -* ]] || return 0
    asked=("${COMP_WORDS[1]}" -)
  fi
  COMPREPLY=($(compgen -W "$(SHELL=bash reprobox "${asked[@]}" --generate-bash-completion)" -- "$word"))
}
complete -o default -F _reprobox reprobox
`

func completionCommand(s streams) *cli.Command {
	return &cli.Command{
		Name:      "completion",
		Usage:     "print a shell completion script",
		ArgsUsage: "bash | zsh | fish",
		Description: `Add the line for your shell to its startup file, such as ~/.bashrc.

  source <(reprobox completion bash)
  source <(reprobox completion zsh)
  reprobox completion fish | source`,
		Action: func(c *cli.Context) error {
			args, err := arguments(c, 1)
			if err != nil {
				return err
			}
			script, err := completionScript(c.App, args[0])
			if err != nil {
				return err
			}
			_, err = io.WriteString(s.out, script)
			return err
		},
	}
}

func completionScript(app *cli.App, shell string) (string, error) {
	switch shell {
	case "bash":
		return bashCompletion, nil
	case "zsh":
		return "autoload -U +X bashcompinit && bashcompinit\n" + bashCompletion, nil
	case "fish":
		return app.ToFishCompletion()
	}
	return "", fmt.Errorf("completion is available for bash, zsh and fish, but not for %s", shell)
}
