// Package results reads a job's rows, batches and rejects for the dashboard.
//
// What a field means comes from the job's plan. Leaders are those of a whole window, and a table is
// as of a whole update. All viewers share one reading of each thing, in bounded memory, which ends
// soon after the last has left. What a limit cuts is counted.
package results

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/jobstore"
	"github.com/riffle/riffle/internal/migrate"
	"github.com/riffle/riffle/internal/plan"
)

// schemaKept is how long a schema outlasts its last use. A plan may be costly to load, for its lookup tables.
const schemaKept = time.Hour

// Reader is safe for concurrent use.
type Reader struct {
	feeds feeds

	mu sync.Mutex
	// schemas are by the deployment's ID.
	schemas map[string]*loadedSchema
}

type loadedSchema struct {
	used time.Time
	mu   sync.Mutex
	*schema
}

// NewReader returns a reader that reads nothing until it is asked to.
func NewReader() *Reader {
	return &Reader{feeds: feeds{running: map[string]*running{}}, schemas: map[string]*loadedSchema{}}
}

// Close ends all reading, and waits for that.
func (r *Reader) Close() { r.feeds.close() }

// Job is one deployment's results. Its methods return nil and no error for what is still being read.
type Job struct {
	store  broker.Store
	schema *schema
	feeds  *feeds
}

// Job loads a deployment's plan, once.
func (r *Reader) Job(ctx context.Context, store broker.Store) (*Job, error) {
	loaded := r.schemaOf(store.ID)
	loaded.mu.Lock()
	defer loaded.mu.Unlock()
	if loaded.schema == nil {
		switch graph, err := migrate.Load(ctx, store); {
		case err == nil:
			loaded.schema = schemaOf(graph)
		case !jobstore.IsUnloadable(err):
			return nil, err
		case store.Outputs.Updates:
			loaded.schema = plainSchema(plan.Output{Update: time.Second})
		default:
			loaded.schema = plainSchema(plan.Output{})
		}
	}
	return &Job{store, loaded.schema, &r.feeds}, nil
}

func (r *Reader) schemaOf(id string) *loadedSchema {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.schemas, func(_ string, s *loadedSchema) bool { return time.Since(s.used) > schemaKept })
	if r.schemas[id] == nil {
		r.schemas[id] = new(loadedSchema)
	}
	r.schemas[id].used = time.Now()
	return r.schemas[id]
}

// key names one of the job's feeds.
func (j *Job) key(what string, which uint64) string {
	return fmt.Sprint(j.store.ID, " ", what, " ", which)
}
