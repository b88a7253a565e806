package cli

import "github.com/spf13/cobra"

func (a *app) vetCommand() *cobra.Command {
	return &cobra.Command{Use: "vet", Run: func(*cobra.Command, []string) {}}
}
