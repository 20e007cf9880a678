package json

import (
	"strings"

	"github.com/riffle/riffle/internal/format"
)

// JSON has no comments, but files have them between records: from # or // to the end of the line. What was
// copied from Markdown has a fence around it too, which is backticks and the name of a language.

func startsComment(s string) bool { return strings.HasPrefix(s, "#") || strings.HasPrefix(s, "//") }

func isInFence(c byte) bool { return c == '`' || c|0x20-'a' < 26 || format.IsDigit(c) }

// skipComments returns the index of the first byte that is no space, and in no comment or fence, or len(s).
func skipComments(s string) int {
	i := format.SkipSpace(s, 0)
	for ; i < len(s); i = format.SkipSpace(s, i) {
		switch {
		case startsComment(s[i:]):
			i = format.LineEndFrom(s, i)
		case strings.HasPrefix(s[i:], fence):
			for i < len(s) && isInFence(s[i]) {
				i++
			}
		default:
			return i
		}
	}
	return i
}

const fence = "```"

// mayStartComment reports whether s is too short to tell if it starts a comment or a fence.
func mayStartComment(s string) bool {
	return s == "/" || len(s) < len(fence) && strings.HasPrefix(fence, s)
}
