package main

import (
	"strings"
	"testing"
)

func TestCompare(t *testing.T) {
	tests := []struct {
		name, got, want string
		orderedBy       []string
		rows            int
		problem         string
	}{
		{name: "no rows", got: "a\n", want: "a\n"},
		{
			name: "spellings and window_end",
			got:  "window_start,window_end,low,mean\n2026-03-01T00:00:03.120Z,x,12.50,40\n2026-03-01T01:00:00+01:00,x,0,0.3\n",
			want: "window_start,low,mean\n2026-03-01 00:00:03.12,12.5,40.0\n2026-03-01 00:00:00,0.0,0.30000000000000004\n",
			rows: 2,
		},
		{name: "another time", got: "t\n2026-03-01T00:00:03.121Z\n", want: "t\n2026-03-01 00:00:03.12\n", problem: "row 1: got"},
		{name: "another float", got: "x\n1\n40.0001\n", want: "x\n1\n40.0\n", problem: `row 2: got ["40.0001"], want ["40.0"]`},
		{name: "large integers are exact", got: "x\n250000000001\n", want: "x\n250000000000\n", problem: "row 1"},
		{name: "infinity is near nothing", got: "x\nInf\n", want: "x\n1.5\n", problem: "row 1"},
		{name: "other text", got: "x\nu1\n", want: "x\nu2\n", problem: "row 1"},
		{name: "another header", got: "a\n1\n", want: "b\n1\n", problem: `the header is ["a"], want ["b"]`},
		{name: "an empty file", got: "", want: "a\n", problem: "the header: got nothing"},
		{name: "a row short", got: "a\n1\n", want: "a\n1\n2\n", problem: `row 2: got nothing, want ["2"]`},
		{name: "a row over", got: "a\n1\n2\n", want: "a\n1\n", problem: `row 2: got ["2"], want no more`},
		{name: "a ragged last row", got: "a\n1\n2,3\n", want: "a\n1\n", problem: "wrong number of fields"},
		{name: "order counts", got: "k,v\n1,b\n1,a\n", want: "k,v\n1,a\n1,b\n", problem: "row 1"},
		{
			name: "ties come in any order", orderedBy: []string{"k"}, rows: 5,
			got: "k,v\n1,b\n1,a\n2,c\n3,e\n3,d\n", want: "k,v\n1,a\n1,b\n2,c\n3,d\n3,e\n",
		},
		{
			name: "each tie is matched once", orderedBy: []string{"k"},
			got: "k,v\n1,a\n1,a\n", want: "k,v\n1,a\n1,b\n", problem: `row 2: got ["1" "a"], want ["1" "b"]`,
		},
		{name: "only ties may move", orderedBy: []string{"k"}, got: "k,v\n2,b\n1,a\n", want: "k,v\n1,a\n2,b\n", problem: "row 1"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			rows, err := compare(strings.NewReader(test.got), strings.NewReader(test.want), test.orderedBy)
			if test.problem == "" && (err != nil || rows != test.rows) {
				t.Errorf("got %d rows and %v, want %d that agree", rows, err, test.rows)
			}
			if test.problem != "" && (err == nil || !strings.Contains(err.Error(), test.problem)) {
				t.Errorf("got %v, want %q", err, test.problem)
			}
		})
	}
}
