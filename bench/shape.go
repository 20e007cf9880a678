package main

import (
	"io"
	"time"

	"github.com/riffle/riffle/bench/duckdb"
	"github.com/riffle/riffle/bench/events"
)

// A shape is one kind of generated input.
type shape struct {
	// name is also that of its table in a query, and of its input in a job that has several.
	name    string
	formats []events.Format
	write   func(w io.Writer, records int, format events.Format) error
	// duckDBColumns spare DuckDB the sampling of the file.
	duckDBColumns string
}

func webEvents() *shape {
	return &shape{"events", []events.Format{events.JSONL, events.CSV},
		func(w io.Writer, records int, format events.Format) error {
			return events.Write(w, events.Options{Count: records, Format: format, Gap: time.Millisecond})
		},
		duckdb.EventColumns}
}

// users has one for every ten records.
func users() *shape {
	return &shape{"users", []events.Format{events.JSONL, events.CSV},
		func(w io.Writer, records int, format events.Format) error {
			return events.WriteUsers(w, records/10, format)
		},
		`{id: 'VARCHAR', plan: 'VARCHAR', home: 'VARCHAR', age: 'INTEGER'}`}
}

func readings() *shape {
	return &shape{"readings", []events.Format{events.JSONL, events.CSV}, events.WriteReadings,
		`{site: 'VARCHAR', model: 'VARCHAR', device: 'VARCHAR', rack: 'INTEGER', slot: 'INTEGER', sensor: 'INTEGER', errors: 'INTEGER', retries: 'INTEGER', level: 'DOUBLE'}`}
}

func trades() *shape {
	return &shape{"trades", []events.Format{events.JSONL, events.CSV}, events.WriteTrades, `{ts: 'TIMESTAMP', symbol: 'VARCHAR', size: 'INTEGER', price: 'DOUBLE'}`}
}

// quotes has one for every ten records.
func quotes() *shape {
	return &shape{"quotes", []events.Format{events.JSONL, events.CSV},
		func(w io.Writer, records int, format events.Format) error {
			return events.WriteQuotes(w, records/10, format)
		},
		`{since: 'TIMESTAMP', listed: 'VARCHAR', depth: 'INTEGER', bid: 'DOUBLE'}`}
}

// orders tells DuckDB of only the fields that the query reads, which is quickest.
func orders() *shape {
	return &shape{"orders", []events.Format{events.JSONL},
		func(w io.Writer, records int, _ events.Format) error { return events.WriteOrders(w, records) },
		`{placed: 'TIMESTAMP', customer: 'STRUCT(tier VARCHAR, address STRUCT(country VARCHAR))', payment: 'STRUCT(amount DOUBLE, state VARCHAR)'}`}
}

// prose counts each word as a record.
func prose() *shape {
	return &shape{"prose", []events.Format{events.JSONL},
		func(w io.Writer, records int, _ events.Format) error { return events.WriteProse(w, records) },
		`{line: 'VARCHAR'}`}
}
