package layout

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"slices"
	"testing"
)

// mentions reports whether an assigned name or field stands in one of some conditions.
func mentions(conditions []ast.Expr, assigned ast.Expr) bool {
	for _, condition := range conditions {
		for node := range ast.Preorder(condition) {
			if e, ok := node.(ast.Expr); ok && types.ExprString(e) == types.ExprString(assigned) {
				return true
			}
		}
	}
	return false
}

// hidesEffect reports whether an initialiser does more than give the conditions something to test.
func hidesEffect(initialiser ast.Stmt, conditions []ast.Expr) bool {
	assignment, ok := initialiser.(*ast.AssignStmt)
	if !ok || assignment.Tok != token.ASSIGN && assignment.Tok != token.DEFINE {
		return initialiser != nil
	}
	if len(assignment.Rhs) == 1 {
		return !slices.ContainsFunc(assignment.Lhs, func(e ast.Expr) bool { return mentions(conditions, e) })
	}
	return slices.ContainsFunc(assignment.Lhs, func(e ast.Expr) bool { return !mentions(conditions, e) })
}

func conditionsOf(s *ast.SwitchStmt) (conditions []ast.Expr) {
	if s.Tag != nil {
		conditions = append(conditions, s.Tag)
	}
	for _, clause := range s.Body.List {
		conditions = append(conditions, clause.(*ast.CaseClause).List...)
	}
	return conditions
}

// hiddenEffects returns the `if` and `switch` statements of a file whose initialisers hide an effect.
func hiddenEffects(file *ast.File) (found []ast.Stmt) {
	for node := range ast.Preorder(file) {
		switch s := node.(type) {
		case *ast.IfStmt:
			if hidesEffect(s.Init, []ast.Expr{s.Cond}) {
				found = append(found, s)
			}
		case *ast.SwitchStmt:
			if hidesEffect(s.Init, conditionsOf(s)) {
				found = append(found, s)
			}
		}
	}
	return found
}

func TestAStatementHasOneEffect(t *testing.T) {
	eachFile(t, os.DirFS("../.."), func(_ string, positions *token.FileSet, file *ast.File) {
		for _, s := range hiddenEffects(file) {
			t.Errorf("%s: give the initialiser a statement of its own", positions.Position(s.Pos()))
		}
	})
}

func TestEachHiddenEffectIsSeen(t *testing.T) {
	for source, want := range map[string]int{
		"if v, err := f(); err != nil {}":  0,
		"switch n := f(); { case n > 0: }": 0,
		"if w.a = f(); w.b {}":             1,
		"if a, b = 1, 2; b > 0 {}":         1,
		"if n++; n > 9 {}":                 1,
		"switch f(); { case ok: }":         1,
	} {
		file, err := parser.ParseFile(token.NewFileSet(), "", "package a; func _() { "+source+" }", 0)
		if err != nil || len(hiddenEffects(file)) != want {
			t.Errorf("%s: want %d, with the error %v", source, want, err)
		}
	}
}
