package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/riffle/riffle/internal/jobfile"
)

func schemaCommand() *cobra.Command {
	return &cobra.Command{Use: "schema", Short: "Print the JSON Schema of job files, for editors",
		Long: "Print the JSON Schema of job files, with which an editor completes and explains their keys.\n" +
			"An editor that uses yaml-language-server finds it by this line at the top of a job:\n\n" +
			"  # yaml-language-server: $schema=riffle.schema.json",
		Example: "  riffle schema > riffle.schema.json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			schema, err := jobfile.Schema()
			if err == nil {
				_, err = fmt.Printf("%s\n", schema)
			}
			return err
		}}
}
