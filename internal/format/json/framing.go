package json

// framing is what stands between a chunk's records.
type framing uint8

const (
	// onLines has a line end after each record.
	onLines framing = iota
	// inSequence has spaces and perhaps a comma before each, and inArray needs the comma.
	inSequence
	inArray
	framings
)

// unit is a record with its framing. Units follow each other with nothing between them.
type unit struct {
	record string
	end    int
	// isClosed says that the unit's text would end a unit wherever it stood.
	isClosed bool
}

// find returns the unit at start, if it is usual and holds what may be an object.
func (f framing) find(text string, start int) (u unit, found bool) {
	if f == onLines {
		return findLine(text, start)
	}
	return findObject(text, start, f == inArray)
}
