// Package hint finds the name that a user probably meant. The same names give the same hint,
// in any order.
package hint

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// maxNameBytes keeps the quadratic comparison away from text that is no name.
const maxNameBytes = 200

// Nearest returns the known name closest to name, if one is close enough to be a slip of it.
func Nearest(name string, known []string) (string, bool) {
	if len(name) > maxNameBytes {
		return "", false
	}
	length := utf8.RuneCountInString(name)
	best, bestDistance := "", min(max(length/3, 2), (length+1)/2, length-1)+1
	for _, candidate := range known {
		if candidate == "" || len(candidate) > maxNameBytes || candidate == name {
			continue
		}
		distance := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate))
		if distance < bestDistance || distance == bestDistance && best != "" && candidate < best {
			best, bestDistance = candidate, distance
		}
	}
	return best, best != ""
}

// DidYouMean returns `; did you mean "amount"?` to end a message with, or "" if no name is close.
func DidYouMean(name string, known []string) string {
	if nearest, ok := Nearest(name, known); ok {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	return ""
}

// OrChoices is DidYouMean, and lists what is known if none of that is near.
func OrChoices(name string, known []string) string {
	return cmp.Or(DidYouMean(name, known), "; the choices are "+strings.Join(known, ", "))
}
