package hint

import (
	"slices"
	"strings"
	"testing"
)

func TestNearest(t *testing.T) {
	known := []string{"amount", "channel", "count", "count_if", "k", "V", "id", "cat", "car", "城市名", "top", "all", "reduce", "", strings.Repeat("a", 300)}
	for name, want := range map[string]string{
		"amout":                  "amount",
		"AMOUNT":                 "amount",
		"cuont":                  "count",
		"countif":                "count_if",
		"idd":                    "id",
		"caz":                    "car", // a tie goes to the smaller name
		"城市":                     "城市名",
		"v":                      "V",
		"x":                      "", // one letter is no slip of another
		"di":                     "id",
		"amnt":                   "amount",
		"Count If":               "count_if",
		"ip":                     "",
		"drop":                   "",
		"url":                    "",
		"dedupe":                 "",
		"channel":                "",
		"temperature":            "",
		"":                       "",
		strings.Repeat("a", 301): "",
	} {
		for range 2 {
			if got, ok := Nearest(name, known); got != want || ok != (want != "") {
				t.Errorf("Nearest(%q) = %q, %v; want %q", name, got, ok, want)
			}
			slices.Reverse(known)
		}
	}
}

func TestDidYouMean(t *testing.T) {
	if got := DidYouMean("amout", []string{"amount"}); got != `; did you mean "amount"?` {
		t.Errorf("a near name gives %q", got)
	}
	if got := DidYouMean("city", []string{"amount"}); got != "" {
		t.Errorf("a far name gives %q", got)
	}
}
