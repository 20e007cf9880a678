//go:build unix

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	_ "github.com/riffle/riffle/internal/cli" // a change in the commands must outdate a cached pass
)

const (
	// binVariable names the folder of the installed commands.
	binVariable = "RIFFLE_TEST_BIN"
	// configVariable makes the test binary a nats-server with the configuration that it names.
	configVariable = "RIFFLE_TEST_NATS_CONFIG"
)

func TestMain(m *testing.M) {
	run := func() error { return installAndTest(m) }
	if config := os.Getenv(configVariable); config != "" {
		run = func() error { return runNATS(config) }
	}
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// installAndTest installs the commands as a user would. Tests run them outside the checkout.
func installAndTest(m *testing.M) error {
	bin, err := os.MkdirTemp("", "riffle-bin-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(bin) }()
	install := exec.Command("go", "install", "-ldflags=-w", "../../cmd/...")
	install.Env = append(os.Environ(), "GOBIN="+bin)
	if printed, err := install.CombinedOutput(); err != nil {
		return fmt.Errorf("go install: %w\n%s", err, printed)
	}
	if err := os.Setenv(binVariable, bin); err != nil {
		return err
	}
	m.Run()
	return nil
}

func runNATS(config string) error {
	options, err := server.ProcessConfigFile(config)
	if err != nil {
		return err
	}
	s, err := server.NewServer(options)
	if err != nil {
		return err
	}
	s.ConfigureLogger()
	s.Start()
	s.WaitForShutdown()
	return nil
}
