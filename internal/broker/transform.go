package broker

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/internal/wire"
)

// transform is a stream's subject transform. The server applies one to subjects, and this to filters.
type transform struct {
	source      string
	destination []string
}

var (
	wildcardToken  = regexp.MustCompile(`^(?:\$(\d+)|\{\{\s*[wW]ildcard\s*\(\s*(\d+)\s*\)\s*\}\})$`)
	oneTokenResult = regexp.MustCompile(`^\{\{\s*([pP]artition|[rR]andom|[lL]eft|[rR]ight)\s*\(`)
)

func orAll(filter string) string { return cmp.Or(filter, ">") }

func newTransform(config jetstream.SubjectTransformConfig) transform {
	t := transform{source: orAll(config.Source)}
	if config.Destination != "" {
		t.destination = strings.Split(config.Destination, ".")
	}
	return t
}

// image returns a filter for all that becomes of a filter's subjects.
func (t transform) image(filter string) string {
	if !Covers(t.source, filter) {
		filter = t.source
	}
	image, _ := t.apply(filter)
	return image
}

// apply takes a filter that the source covers. It also reports whether the image keeps all that
// tells the filter's subjects from the source's others.
func (t transform) apply(filter string) (image string, exact bool) {
	if t.destination == nil {
		return filter, true
	}
	tokens := strings.Split(filter, ".")
	var wildcards []string
	rest := ">"
	for i, token := range strings.Split(t.source, ".") {
		switch token {
		case "*":
			wildcards = append(wildcards, tokens[i])
		case ">":
			rest = strings.Join(tokens[i:], ".")
		}
	}
	lost := slices.Clone(wildcards)
	var parts []string
	for _, token := range t.destination {
		found := wildcardToken.FindStringSubmatch(token)
		switch {
		case token == ">":
			parts, rest = append(parts, rest), ">"
		case found != nil:
			n, _ := strconv.Atoi(found[1] + found[2]) // the server has checked it
			parts, lost[n-1] = append(parts, wildcards[n-1]), "*"
		case oneTokenResult.MatchString(token):
			parts = append(parts, "*")
		case strings.HasPrefix(token, "{{"):
			// The other functions cut a token into any number of them.
			return strings.Join(append(parts, ">"), "."), rest == ">" && allWild(lost)
		default:
			parts = append(parts, token)
		}
	}
	return strings.Join(parts, "."), rest == ">" && allWild(lost)
}

// move returns where the fields of a filter that the source covers come to lie. Those that it drops or changes are left out.
func (t transform) move(fields wire.TokenFields, filter string) (moved wire.TokenFields) {
	image, _ := t.apply(fields.In(filter))
	for token := range strings.SplitSeq(image, ".") {
		name := strings.TrimSuffix(strings.TrimPrefix(token, "{"), "}")
		if name == token || !slices.Contains(fields, name) || slices.Contains(moved, name) {
			name = ""
		}
		moved = append(moved, name)
	}
	return moved
}

func allWild(tokens []string) bool {
	return !slices.ContainsFunc(tokens, func(token string) bool { return token != "*" })
}

// storedAs returns the filter that finds what a stream has taken on a subject, and nothing else.
// If there is none, it returns one that finds at least that.
func (s Settings) storedAs(subject string) (filter string, exact bool) {
	if s.config.SubjectTransform == nil {
		return subject, true
	}
	t := newTransform(*s.config.SubjectTransform)
	if !Overlap(t.source, subject) {
		return subject, !Overlap(t.image(t.source), subject)
	}
	image := t.image(subject)
	if !Covers(t.source, subject) {
		// Some of its messages keep their subjects.
		return image, false
	}
	_, exact = t.apply(subject)
	mixed := slices.ContainsFunc(s.config.Subjects, func(taken string) bool { return !Covers(t.source, taken) && Overlap(taken, image) })
	return image, exact && !mixed
}
