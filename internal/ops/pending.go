package ops

import (
	"bytes"
	"cmp"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/state"
)

// pending has the entries that wait for an update. Those of lanes are due only after the next Cut.
type pending struct {
	host Host
	fold state.Fold
	// stores has those that are due and then those that are not, of each first the inserted and then the retracted. Any may be nil.
	stores [4]*state.Store
}

const (
	retractedStore = 1
	laterStore     = 2
)

func (p *pending) store(i int) *state.Store {
	if p.stores[i] == nil {
		p.stores[i] = state.NewStore(p.host.Memory, p.host.BlockBytes, p.fold)
	}
	return p.stores[i]
}

// AddChanges keeps one run of a sender's entries.
func (p *pending) AddChanges(sender int, blocks []state.Block, fromLane, retracted bool) error {
	i := 0
	if fromLane {
		i += laterStore
	}
	if retracted {
		i += retractedStore
	}
	return p.store(i).Add(sender, blocks)
}

// Cut makes the entries that lanes have sent so far due. It fails if others already are.
func (p *pending) Cut() (ok bool) {
	for i := range laterStore {
		if p.stores[i] != nil && p.stores[i].Bytes() > 0 {
			return false
		}
		p.stores[i], p.stores[laterStore+i] = p.stores[laterStore+i], nil
	}
	return true
}

// Save implements Operator. Each key starts with the number of its store.
func (p *pending) Save(out *state.Writer) error {
	var key []byte
	for i, store := range p.stores {
		if store == nil {
			continue
		}
		in := store.Peek()
		for ; in.Valid(); in.Next() {
			key = append(append(key[:0], byte(i)), in.Key()...)
			out.Add(key, in.Value())
		}
		if in.Err() != nil {
			return in.Err()
		}
	}
	return nil
}

// Add implements Operator, for what Save has written.
func (p *pending) Add(sender int, blocks []state.Block) (err error) {
	var writers [len(p.stores)]*state.Writer
	for i := range writers {
		writers[i] = state.NewWriter(p.host.BlockBytes, func(b state.Block) { err = cmp.Or(err, p.store(i).Add(sender, []state.Block{b})) })
	}
	for _, b := range blocks {
		sound := b.Each(func(key, value []byte) {
			if len(key) == 0 || int(key[0]) >= len(writers) {
				err = state.ErrCorrupt
			} else {
				writers[key[0]].Add(key[1:], value)
			}
		})
		if !sound {
			return state.ErrCorrupt
		}
	}
	for _, w := range writers {
		w.Flush()
	}
	return err
}

// Bytes implements Operator.
func (p *pending) Bytes() (total int64) {
	for _, store := range p.stores {
		if store != nil {
			total += store.Bytes()
		}
	}
	return total
}

func (p *pending) close() {
	for i, store := range p.stores {
		if store != nil {
			store.Close()
		}
		p.stores[i] = nil
	}
}

// takeDue gives the entries that are due to take, and drops them. If panes is set, each comes once for every window of its pane.
func (p *pending) takeDue(panes *KeyPrefix, take func(*changes)) {
	var in changes
	for i := range in.merges {
		store := p.store(i)
		defer store.Close()
		if panes == nil || store.Bytes() == 0 {
			in.merges[i] = store.Drain(nil)
			continue
		}
		run := state.NewRun(p.host.Memory)
		defer run.Close()
		var failure error
		state.AbortOn(run.Write(p.host.BlockBytes, func(out *state.Writer) {
			all := newPanes(paneCopier{p.fold, out}, panes, p.host)
			defer all.Close()
			all.Store = store
			failure = all.Advance(End(), nil, func([]byte) bool { return true })
		}))
		state.AbortOn(failure)
		in.merges[i] = state.NewMerge([]*state.Run{run}, nil)
	}
	in.pick()
	take(&in)
	in.pick()
}

// paneCopier is a merger that writes each window's entries.
type paneCopier struct {
	folder state.Fold
	out    *state.Writer
}

func (c paneCopier) fold(in *state.Merge, out *state.Writer) { c.folder(in, out) }

func (c paneCopier) emit(in *state.Merge, _ *spillBuffer, _ *expr.Env, _ Emit) { c.folder(in, c.out) }

// changes reads the entries of one update in order. Of those with one key, the inserted come first.
type changes struct {
	// Merge has the current entry.
	*state.Merge
	merges [2]*state.Merge
	// weight is 1 if that is inserted, and -1 if it is retracted.
	weight int64
}

func (c *changes) pick() {
	inserted, retracted := c.merges[0], c.merges[retractedStore]
	// Rows go out as the entries are read, so one that is missing must end the update at once.
	state.AbortOn(inserted.Err())
	state.AbortOn(retracted.Err())
	if retracted.Valid() && (!inserted.Valid() || bytes.Compare(retracted.Key(), inserted.Key()) < 0) {
		c.Merge, c.weight = retracted, -1
	} else {
		c.Merge, c.weight = inserted, 1
	}
}

func (c *changes) Next() {
	c.Merge.Next()
	c.pick()
}
