package record

import "testing"

func TestCommonOperationsDoNotAllocate(t *testing.T) {
	buf := make([]byte, 0, 256)
	price, padded, seven := mustNumber("12.50"), mustNumber("007"), Int(7)
	all := []Value{price, padded, seven, mustNumber("1e30"), TextOf("text"), TimeOf(1e18), BoolOf(true), NullValue(), listOfValues(price)}
	encoded := string(Append(nil, price))
	var sum Sum
	var kept Value
	order := 0
	for name, operation := range map[string]func(){
		"Append": func() {
			for _, v := range all {
				buf = AppendOrdered(Append(buf[:0], v), v, true)
			}
		},
		"AppendJSON": func() {
			for _, v := range all {
				buf = AppendJSON(buf[:0], v)
			}
		},
		"Compare": func() {
			for _, a := range all {
				for _, b := range all {
					order += Compare(a, b)
				}
			}
		},
		"ParseNumber": func() {
			for _, s := range [...]string{"12", "-0.25", "1,234.5", "1e-9", "9223372036854775807", "text"} {
				kept, _ = ParseNumber(s, '.')
			}
		},
		"Decode":   func() { kept, _ = Decode(encoded) },
		"Sum.Add":  func() { sum.Add(price); sum.Add(seven); sum.AddSquare(price) },
		"Add":      func() { kept, _ = Add(price, seven) },
		"Multiply": func() { kept, _ = Multiply(price, seven) },
		"Divide":   func() { kept, _ = Divide(price, seven); kept, _ = Divide(seven, price) },
		"Round":    func() { kept, _ = Round(price, 0, HalfAwayFromZero) },
	} {
		if n := testing.AllocsPerRun(20, operation); n != 0 {
			t.Errorf("%s allocates %v times (last results %v and %d)", name, n, kept, order)
		}
	}
}
