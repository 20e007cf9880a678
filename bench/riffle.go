package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

type riffle struct{ path, memory string }

func findRiffle(s settings) (tool, error) {
	// A bare name would be looked for on the PATH.
	path, err := filepath.Abs(filepath.Join(s.binFolder, "riffle"))
	if err == nil {
		path, err = exec.LookPath(path)
	}
	if err != nil {
		return nil, fmt.Errorf("no riffle in %s; run `make build`, or name its folder with -bin: %w", s.binFolder, err)
	}
	return riffle{path, s.memory}, nil
}

func (riffle) name() string { return "Riffle" }

func (r riffle) command(t trial) ([]string, error) {
	job, err := t.workload.source(".yaml")
	if err != nil {
		return nil, err
	}
	jobPath := filepath.Join(t.scratch, t.workload.name+".yaml")
	args := []string{r.path, "run", jobPath, "-o", t.output}
	for _, data := range t.inputs {
		if len(t.inputs) > 1 {
			data.path = data.shape.name + "=" + data.path
		}
		args = append(args, data.path)
	}
	if r.memory != "" {
		args = append(args, "--memory", r.memory)
	}
	return args, os.WriteFile(jobPath, job, 0o666)
}
