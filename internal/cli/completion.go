package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

// completeJobs lets a shell complete the name of a deployed job, if that is the command's first argument.
func (c *connection) completeJobs(cmd *cobra.Command) {
	words := strings.Fields(cmd.Use)
	if len(words) < 2 || strings.Trim(words[1], "[]") != "NAME" {
		return
	}
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		switch {
		case len(args) > 0 && len(words) > 2:
			return nil, cobra.ShellCompDirectiveDefault
		case len(args) > 0:
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		c.options.Patient = false
		conn, err := c.connect()
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		defer conn.Close()
		ctx, cancel := context.WithTimeout(cmd.Context(), 2*time.Second)
		defer cancel()
		names, _ := conn.JobNames(ctx) // a shell has no place for an error
		return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, prefix) }), cobra.ShellCompDirectiveNoFileComp
	}
}
