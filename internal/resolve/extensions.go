package resolve

import (
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/extension"
)

// Extension returns the program's extension of a kind and a name, or nil.
func (r *Resolver) Extension(kind extension.Kind, name string) *extension.Extension {
	e := r.offered.Find(name)
	if e == nil || e.Kind != kind {
		return nil
	}
	indexIn(&r.used, e)
	return e
}

// Extensions returns the names of the program's extensions of some kinds.
func (r *Resolver) Extensions(kinds ...extension.Kind) []string { return r.offered.Names(kinds...) }

// ownFunctions is the program's, for expressions. It notes those that they call.
type ownFunctions struct{ *Resolver }

func (f ownFunctions) Function(name string, o expr.Options) (func([]expr.Eval) (expr.Eval, error), bool) {
	f.Extension(extension.Function, name)
	return f.offered.Function(name, o)
}

func (r *Resolver) declareExtensions() {
	if r.used != nil {
		slices.SortFunc(r.used, func(a, b *extension.Extension) int { return strings.Compare(a.Name, b.Name) })
		r.out.Extensions = r.used.Encode()
	}
}
