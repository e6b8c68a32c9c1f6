package main

import (
	"fmt"
	"io"

	"github.com/urfave/cli/v2"
)

// bashCompletion serves zsh too. It asks the program itself, and completes file names where that has nothing to offer.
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
		Usage:     "print the script that completes commands and flags in your shell",
		ArgsUsage: "bash | zsh | fish",
		Description: `Put the line for your shell in its start-up file.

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
	return "", fmt.Errorf("there is completion for bash, zsh and fish, and none for %s", shell)
}
