package hint

import "fmt"

// Plural returns a count with its noun. The digits are not grouped, so that the count can be given to a flag.
func Plural[N int | int64 | uint64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
