package cli

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/riffle/riffle/internal/extension"
)

// Program runs a user's own program, which has all commands in one, and returns its exit code.
func Program(own extension.Set) int {
	name := strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe")
	if err := own.Check(); err != nil {
		sayLines(name+": ", err.Error())
		return exitUsage
	}
	root := riffleCommand(name, own)
	root.AddCommand(mapNodeCommand(own), reduceNodeCommand(own), producerCommand())
	return execute(root)
}
