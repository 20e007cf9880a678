package layout

import (
	"fmt"
	"go/ast"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
)

var planner = []string{"internal/topology", "internal/jobfile", "internal/compile", "internal/resolve", "internal/dataflow", "internal/plan", "internal/steps", "internal/ops", "internal/expr"}

// unreachable has, for some folders, those that they must not import even through others.
var unreachable = map[string][]string{
	"internal/wire":   planner,
	"client":          planner,
	"internal/broker": append([]string{"internal/extension", "internal/output"}, planner...),
	"internal/node":   {"internal/output"},
	// A front end makes a plan and no more, and what runs a stored job plans nothing.
	"internal/topology": {"internal/resolve", "internal/compile", "internal/steps", "internal/ops"},
	"internal/plan":     {"internal/ops", "internal/state"},
	"internal/jobstore": {"internal/topology", "internal/compile"},
	"internal/driver":   {"internal/topology", "internal/compile", "internal/broker"},
}

// soleImporters has libraries, each with the one folder that may import it.
var soleImporters = map[string]string{
	"github.com/spf13/cobra": "internal/cli",
	"github.com/spf13/pflag": "internal/cli",
	"go.yaml.in/yaml":        "internal/topology",
}

// importGraph has what each folder imports outside its tests: the module's folders, and others' paths.
type importGraph map[string][]string

func readImports(t *testing.T, root fs.FS) importGraph {
	graph := importGraph{}
	eachFile(t, root, func(name string, _ *token.FileSet, file *ast.File) {
		if strings.HasSuffix(name, "_test.go") {
			return
		}
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			graph[path.Dir(name)] = append(graph[path.Dir(name)], strings.TrimPrefix(imported, module+"/"))
		}
	})
	return graph
}

// route returns a shortest chain of imports from a folder to one of some others, or "".
func (g importGraph) route(from string, to []string) string {
	routes := map[string]string{from: from}
	for queue := []string{from}; len(queue) > 0; queue = queue[1:] {
		if within(queue[0], to) {
			return routes[queue[0]]
		}
		for _, next := range g[queue[0]] {
			if routes[next] == "" {
				routes[next] = routes[queue[0]] + " -> " + next
				queue = append(queue, next)
			}
		}
	}
	return ""
}

func (g importGraph) breaches() (found []string) {
	for _, folder := range slices.Sorted(maps.Keys(g)) {
		if route := g.route(folder, unreachable[folder]); route != "" {
			found = append(found, route)
		}
		for library, importer := range soleImporters {
			imports := slices.ContainsFunc(g[folder], func(imported string) bool { return within(imported, []string{library}) })
			if imports && !within(folder, []string{importer}) {
				found = append(found, fmt.Sprintf("%s imports %s, which only %s may", folder, library, importer))
			}
		}
	}
	return found
}

func TestNoPackageReachesWhatItMustDoWithout(t *testing.T) {
	graph := readImports(t, os.DirFS("../.."))
	for folder := range unreachable {
		if graph[folder] == nil {
			t.Errorf("there is a rule for %s, and no such package", folder)
		}
	}
	for _, breach := range graph.breaches() {
		t.Error(breach)
	}
}

func TestEachReachIsSeen(t *testing.T) {
	files := fstest.MapFS{}
	for name, imported := range map[string]string{
		"client/a.go":             module + "/internal/format",
		"internal/format/a.go":    module + "/internal/expr/syntax",
		"internal/wire/a_test.go": module + "/internal/plan",
		"internal/cli/a.go":       "github.com/spf13/cobra",
		"internal/input/a.go":     "github.com/spf13/cobra",
		"internal/plan/a.go":      "go.yaml.in/yaml/v4",
	} {
		files[name] = &fstest.MapFile{Data: []byte("package a; import " + strconv.Quote(imported))}
	}
	want := []string{
		"client -> internal/format -> internal/expr/syntax",
		"internal/input imports github.com/spf13/cobra, which only internal/cli may",
		"internal/plan imports go.yaml.in/yaml, which only internal/topology may",
	}
	if got := readImports(t, files).breaches(); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
