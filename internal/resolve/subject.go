package resolve

import (
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/hint"
	"github.com/riffle/riffle/internal/wire"
)

// checkSubject holds the fields of the output's subject against those of the results, where the job fixes them.
func (s *Step) checkSubject(last []*Rows) {
	out := &s.out.Output
	template, err := wire.ParseSubjectTemplate(out.Subject)
	if err != nil || !out.Closed || slices.ContainsFunc(last, func(rows *Rows) bool { return rows.Broken }) {
		return
	}
	for _, field := range template.Fields {
		if !startsWithField(field, out.Columns) {
			s.Fail(s.Args["subject"].At, "the results have no field %q%s", field, hint.OrChoices(field, out.Columns))
		}
	}
}

// startsWithField reports whether a name is one of some fields, or a path into one.
func startsWithField(name string, fields []string) bool {
	return slices.ContainsFunc(fields, func(field string) bool { return name == field || strings.HasPrefix(name, field+".") })
}
