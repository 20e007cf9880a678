//go:build unix

package e2e

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"

	_ "github.com/riffle/riffle/internal/cli" // a change in the commands must outdate a cached pass
)

const (
	// binVariable names the folder of the installed commands, and of nats-server.
	binVariable = "RIFFLE_TEST_BIN"

	natsModule = "github.com/nats-io/nats-server/v2"
)

var natsVersion = flag.String("nats", "", "the `version` of nats-server to test on, such as v2.12.15; by default that of go.mod")

// raceDetector tells whether the tests were built with -race, as the commands then are.
var raceDetector = func() bool {
	build, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}()

func TestMain(m *testing.M) {
	flag.Parse()
	if os.Getenv(namespaceVariable) != "" {
		// The binary that has started this one has installed the commands.
		m.Run()
		return
	}
	if err := installAndTest(m); err != nil {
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
	if err := goInstall(bin, fmt.Sprint("-race=", raceDetector), "../../cmd/..."); err != nil {
		return err
	}
	server, err := buildNATS(*natsVersion)
	if err != nil {
		return err
	}
	if err := os.Symlink(server, filepath.Join(bin, "nats-server")); err != nil {
		return err
	}
	if err := os.Setenv(binVariable, bin); err != nil {
		return err
	}
	m.Run()
	return nil
}

// buildNATS returns the path of a nats-server in the user's cache. With no version it is that of go.mod.
func buildNATS(version string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	folder := filepath.Join(cache, "riffle", "nats-server", cmp.Or(version, "go.mod"))
	path := filepath.Join(folder, "nats-server")
	if version == "" {
		return path, goInstall(folder, natsModule)
	}
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	return path, goInstall(folder, natsModule+"@"+version)
}

func goInstall(folder string, args ...string) error {
	install := exec.Command("go", append([]string{"install", "-ldflags=-w"}, args...)...)
	install.Env = append(os.Environ(), "GOBIN="+folder)
	if printed, err := install.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", install, err, printed)
	}
	return nil
}
