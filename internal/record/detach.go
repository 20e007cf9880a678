package record

// Detached returns v in a form that borrows no bytes, if it has one. Bools, times and most
// numbers do, so they can be kept with no copy.
func (v Value) Detached() (Value, bool) {
	if v.kind >= Text || v.flags&(long|respelled) != 0 {
		return v, false
	}
	v.str = ""
	return v, true
}
