package output

import "fmt"

// changes counts the values that could not be written as they are.
type changes struct {
	formulas      int
	xmlCharacters int
}

func (c *changes) notes() []string {
	var notes []string
	if c.formulas > 0 {
		notes = append(notes, fmt.Sprintf("%s that a spreadsheet would run as a formula got a leading '; --raw turns that off",
			count(c.formulas, "cell")))
	}
	if c.xmlCharacters > 0 {
		notes = append(notes, fmt.Sprintf("%s that XML cannot hold became U+FFFD; the other formats keep all characters",
			count(c.xmlCharacters, "character")))
	}
	return notes
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
