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

// Keep makes v borrow any bytes that it needs from arena, to which it appends them.
func (v *Value) Keep(arena *[]byte) {
	if v.kind < Text && v.flags&(long|respelled) == 0 {
		v.str = ""
	} else {
		v.moveTo(arena)
	}
}

func (v *Value) moveTo(arena *[]byte) {
	*arena = append(*arena, v.str...)
	v.str = Borrow((*arena)[len(*arena)-len(v.str):])
}
