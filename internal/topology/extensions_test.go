package topology_test

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/riffle/riffle/internal/extension"
	"github.com/riffle/riffle/internal/jobfile"
)

func declared(kind extension.Kind, name string, takes []extension.Parameter, gives ...string) *extension.Extension {
	return &extension.Extension{Declaration: extension.Declaration{Kind: kind, Name: name, Takes: takes, Gives: gives}}
}

// sampleExtensions are those of the program that loads the tests' jobs.
func sampleExtensions() extension.Set {
	return extension.Set{
		declared(extension.Map, "parse_order", []extension.Parameter{{Name: "line"}, {Name: "note", Optional: true}}, "sku", "amount"),
		declared(extension.Reducer, "longest_gap", []extension.Parameter{{Name: "ts"}}, "seconds"),
		declared(extension.Function, "distance", make([]extension.Parameter, 2)),
		declared(extension.Aggregate, "either", make([]extension.Parameter, 1)),
	}
}

func TestMistakesInUsingExtensions(t *testing.T) {
	for steps, want := range map[string]string{
		"map: parse_ordr":                             `unknown Go map step "parse_ordr"; did you mean "parse_order"?`,
		"map: longest_gap":                            `unknown Go map step "longest_gap"; the choices are parse_order`,
		"reduce: {by: user}":                          `reduce needs "with"`,
		"filter: distance(a) > 1":                     "distance takes 2 arguments, not 1",
		"filter: 'distanse(a, b) > 1'":                `did you mean "distance"?`,
		"filter: either(a)":                           "either is an aggregate",
		"aggregate: {values: {v: either()}}":          "either takes 1 argument, not 0",
		"select: a\n- map: parse_order":               `parse_order reads a field that it cannot have: unknown field "line"`,
		"map: parse_order\n- select: amout":           `unknown field "amout"; did you mean "amount"?`,
		"reduce: {with: longest_gap}\n- filter: user": `unknown field "user"; rows here have seconds`,
	} {
		if _, err := load("steps:\n- " + steps); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s: got %v, want only %s", steps, err, want)
		}
	}
}

func TestAStoredJobIsPlannedAlikeWithoutItsExtensions(t *testing.T) {
	const job = "steps:\n- map: parse_order\n- aggregate: {by: {ts: lower(sku)}, values: {v: 'either(distance(amount, 1))'}}\n- reduce: {with: longest_gap}"
	deployed := mustLoad(t, job)
	changed := sampleExtensions()
	changed[0].Gives = []string{"sku"}
	for name, c := range map[string]struct {
		own  extension.Set
		want []string
	}{
		"with all":     {sampleExtensions(), nil},
		"with another": {append(sampleExtensions(), declared(extension.Function, "lower", nil)), nil},
		"with none":    {nil, []string{"the Go function distance", "the Go aggregate either", "the Go reducer longest_gap", "the Go map step parse_order"}},
		"with changed": {changed, []string{"the Go map step parse_order with the fields that it was deployed with"}},
	} {
		stored, err := reopen(deployed, deployed.Assets, c.own...)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if !slices.Equal(stored.Lacking, c.want) || stored.Describe() != deployed.Describe() {
			t.Errorf("%s: it lacks %q, and its plan is\n%s", name, stored.Lacking, stored.Describe())
		}
	}
}

func TestStoredDeclarationsKeepTheirBytes(t *testing.T) {
	const job = "steps: {map: parse_order}"
	const stored = `[{"kind":"map step","name":"parse_order","takes":[{"name":"line","optional":false},{"name":"note","optional":true}],"gives":["sku","amount"]}]`
	deployed := mustLoad(t, job)
	if got := deployed.Program.Tables.Extensions; string(got) != "\x00extensions\x01"+stored {
		t.Errorf("got %q", got)
	}
	for asset, want := range map[string]string{"\x02" + stored: "upgrade it", "\x01[": "damaged", "": "damaged"} {
		deployed.Program.Tables.Extensions = []byte("\x00extensions" + asset)
		if _, err := reopen(deployed, nil); err == nil || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("%q: got %v", asset, err)
		}
	}
}

func TestAProgramWithNoSuchStepSaysHowToGetOne(t *testing.T) {
	files := jobfile.Files{Open: func(string) (io.ReadCloser, error) { return nil, errors.ErrUnsupported }}
	if _, err := jobfile.Load("job.yaml", []byte("steps: {map: mine}"), files); err == nil || !strings.Contains(err.Error(), "riffle.Main") {
		t.Errorf("got %v", err)
	}
}
