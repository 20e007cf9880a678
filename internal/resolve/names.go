package resolve

import "slices"

// Names returns all those for which Has is true.
func (rows *Rows) Names() (names []string) {
	for _, column := range slices.Concat(rows.header(), rows.Leading, rows.Trailing) {
		names = append(names, column.Name)
	}
	return names
}
