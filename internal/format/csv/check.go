package csv

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/riffle/riffle/internal/format"
)

func checkDialect(d format.Dialect) error {
	switch {
	case len(d.Header) == 0 || len(d.Header) > maxColumns:
		return fmt.Errorf("its header has %d columns, and must have from 1 to %d", len(d.Header), maxColumns)
	case !utf8.ValidRune(d.Separator) || strings.ContainsRune("\"\r\n", d.Separator):
		return fmt.Errorf("%U cannot separate cells", d.Separator)
	case d.Decimal != 0 && d.Decimal != '.' && d.Decimal != ',':
		return fmt.Errorf("%q is no decimal mark", d.Decimal)
	}
	return nil
}
