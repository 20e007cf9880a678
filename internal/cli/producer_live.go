package cli

import (
	"context"
	"errors"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/topology"
)

// parseSpeed returns 0 for no pacing.
func parseSpeed(s string) (float64, error) {
	if s == "" {
		return 0, nil
	}
	speed, err := strconv.ParseFloat(strings.TrimSuffix(s, "x"), 64)
	if err != nil || !(speed > 0) || math.IsInf(speed, 0) {
		return 0, wrongf("--speed takes a rate above zero, such as 60x, and %q is none", s)
	}
	return speed, nil
}

func (p *producer) sendLive(ctx context.Context, lane int, speed float64) error {
	if lane < 0 || lane >= p.store.Lanes {
		return wrongf("--lane must be from 0 to %d for this job", p.store.Lanes-1)
	}
	for _, f := range p.in.files {
		if speed > 0 && (f.input.Time.Value == nil || f.input.Time.Slot == record.NoSlot) {
			return wrongf("--speed goes by event time, and the job reads none: it needs `time` under `input`, and a window")
		}
	}
	p.in.eager = true
	out, pace := p.sender.Live(lane), pacer{speed: speed}
	for {
		c, err := p.next(ctx)
		if err != nil {
			if errors.Is(err, io.EOF) {
				return nil
			}
			return untilStopped(ctx, err)
		}
		send := func(piece *format.Chunk) error { return out.Send(ctx, c.input, piece) }
		if speed == 0 || c.Refusal != "" {
			err = send(&c.Chunk)
		} else {
			err = pace.each(ctx, p.in.current(), c.Chunk, send)
		}
		if err != nil {
			return err
		}
	}
}

// pacer holds records back until their event time has come.
type pacer struct {
	speed float64
	// first is the first record's time, and began when that was sent.
	first record.Instant
	began time.Time
}

// each sends a chunk in as few pieces as keep the pace.
func (p *pacer) each(ctx context.Context, in *topology.Input, c format.Chunk, send func(*format.Chunk) error) error {
	// A shorter wait is not worth a message of its own.
	const leastWait = 5 * time.Millisecond
	env, decoder, rest := &expr.Env{Slots: make([]record.Value, in.Chain.Slots)}, format.NewDecoder(&in.Options), c
	for decoder.Reset(c); decoder.Next(env.Slots); env.Reset() {
		t, err := in.Time.Parser.Parse(in.Time.Value(env))
		if err != nil {
			continue
		}
		if p.began.IsZero() {
			p.first, p.began = t, time.Now()
		}
		due := p.began.Add(time.Duration(min(max(float64(t)-float64(p.first), 0)/p.speed, math.MaxInt64/2)))
		if time.Until(due) < leastWait {
			continue
		}
		var before format.Chunk
		if before, rest = decoder.Cut(rest); len(before.Data) > 0 {
			if err := send(&before); err != nil {
				return err
			}
		}
		if err := broker.Sleep(ctx, time.Until(due)); err != nil {
			return err
		}
	}
	return send(&rest)
}
