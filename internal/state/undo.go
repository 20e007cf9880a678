package state

// undoLog has what some keys of a Keyed held before they were first changed.
type undoLog struct {
	open bool
	keys Table
	// images has each key, and then nothing or hasValue and the value, after their sizes.
	images, value []byte
}

// BeginUndo starts to note what Put and Delete replace. Until EndUndo, Edit finds nothing.
func (t *Keyed) BeginUndo() { t.undo.open = true }

// EndUndo appends what Undo takes to bring the entries back to how they were at BeginUndo. It leaves out the timers and the Counts.
func (t *Keyed) EndUndo(dst []byte) []byte {
	u := &t.undo
	dst, u.images, u.open = append(dst, u.images...), emptied(u.images), false
	u.keys.Reset()
	return dst
}

func (t *Keyed) noteBefore(key []byte, existed bool) {
	u := &t.undo
	if _, added := u.keys.Add(key); !added {
		return
	}
	u.value = u.value[:0]
	if existed {
		u.value, _ = t.Get(append(u.value, hasValue), key)
	}
	u.images = AppendSized(AppendSized(u.images, key), u.value)
}

// Undo takes what EndUndo has written. All later changes to those keys must have been undone.
func (t *Keyed) Undo(images []byte) {
	for len(images) > 0 {
		var key, image []byte
		var exists bool
		key, images = CutSized(images)
		image, images = CutSized(images)
		t.undo.value, exists = t.Get(t.undo.value[:0], key)
		if len(image) > 0 {
			t.Put(key, image[1:], exists)
		} else if exists {
			t.Delete(key)
		}
	}
}
