package topology

import (
	"slices"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
)

// request asks for a field.
type request struct {
	path []string
	// needed is set if the job counts on the field, unless records have one named unless.
	needed bool
	unless string
	// shared, if it is set, receives the need, which either side of a join may meet.
	shared *[]InputNeed
}

// source is a record whose fields are not known when the job loads.
type source interface {
	// read returns a value for each reading of the request's path.
	read(r request, readings [][]string) ([]expr.Eval, error)
	// whole returns the slot that has the record as an object.
	whole() record.Slot
}

// inputSource is a record of the input. What is asked of it becomes the input's projection.
type inputSource struct {
	chain      *chain
	projection *record.Projection
	// index has each path's place in the projection, by its encoding.
	index map[string]int
}

func (s *inputSource) field(path []string) int {
	var key []byte
	for _, name := range path {
		key = record.AppendName(key, name)
	}
	i, known := s.index[string(key)]
	if !known {
		if s.index == nil {
			s.index = map[string]int{}
		}
		i = len(s.projection.Fields)
		s.index[string(key)] = i
		s.projection.Fields = append(s.projection.Fields, record.Field{Path: path, Slot: s.chain.slot()})
	}
	return i
}

func (s *inputSource) read(r request, readings [][]string) ([]expr.Eval, error) {
	var need record.Need
	var values []expr.Eval
	for _, path := range readings {
		i := s.field(path)
		need, values = append(need, i), append(values, readSlot(s.projection.Fields[i].Slot, nil))
	}
	if r.unless != "" {
		need = append(need, s.field([]string{r.unless}))
	}
	if r.needed && r.shared != nil {
		*r.shared = append(*r.shared, InputNeed{Projection: s.projection, Need: need})
	} else if r.needed && !slices.ContainsFunc(s.projection.Needs, func(n record.Need) bool { return slices.Equal(n, need) }) {
		s.projection.Needs = append(s.projection.Needs, need)
	}
	return values, nil
}

func (s *inputSource) whole() record.Slot {
	if s.projection.Whole == record.NoSlot {
		s.projection.Whole = s.chain.slot()
	}
	return s.projection.Whole
}

// carriedSource is a record that has come whole through a reduce step.
type carriedSource struct {
	slot record.Slot
	// origins are the layouts that it had before. Each request is passed on to them, so that a
	// misspelled field is noticed and a table's header is matched, however late the job reads it.
	origins []*layout
}

func (s *carriedSource) read(r request, readings [][]string) (values []expr.Eval, err error) {
	anywhere := false
	for _, origin := range s.origins {
		if err = origin.ask(r); err == nil {
			anywhere = true
		}
	}
	if !anywhere {
		return nil, err
	}
	for _, path := range readings {
		values = append(values, readSlot(s.slot, path))
	}
	return values, nil
}

func (s *carriedSource) whole() record.Slot { return s.slot }
