package task_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/riffle/riffle/internal/wire"
)

// latenessOf tells a story's commands, and sums up what its tasks' last commits say of late records.
func latenessOf(t *testing.T, crashing bool, commands ...string) (all wire.Lateness) {
	s := &story{t: t, crashing: crashing}
	for _, command := range commands {
		s.do(command)
	}
	s.do("wait 1s")
	var late int64
	for _, last := range s.last {
		late += last.Totals.Late
		if last.Live != nil {
			all = all.With(last.Live.Late)
		}
	}
	s.close()
	for _, need := range all.Needs {
		late -= need.Records
	}
	if late != 0 || s.broken != nil {
		t.Errorf("%d late records have no need: %v", late, s.broken)
	}
	return all
}

const countSteps = "{aggregate: {values: {n: count()}}}"

func TestTheDelayThatALateRecordNeeded(t *testing.T) {
	const minutes = "deploy 2 {input: {time: ts}, steps: [{window: 1m}, " + countSteps + "]}"
	send := func(lane int, times ...string) string {
		return fmt.Sprintf(`send %d {"ts":"2020-01-01T%sZ"}`, lane, strings.Join(times, `Z"} {"ts":"2020-01-01T`))
	}
	for name, test := range map[string]struct {
		commands []string
		want     time.Duration
	}{
		"it goes by the end of the window": {[]string{minutes, send(0, "00:01:11", "00:01:12", "00:00:01")}, 15 * time.Second},
		"a step that remembers goes by the record": {[]string{"deploy 2 {input: {time: ts}, steps: [{running: {values: {n: count()}}}]}",
			send(0, "00:01:11", "00:01:12", "00:00:01")}, 2 * time.Minute},
		"idle lanes go on past their last window": {[]string{minutes, send(0, "00:00:10", "00:00:11"), "wait 25m", send(0, "00:00:12"), "wait 1s", send(1, "00:00:13")}, 30 * time.Minute},
		"an idle lane follows another": {[]string{minutes, send(0, "00:01:06", "00:01:07"), "wait 2s", send(0, "00:01:15", "00:01:25", "00:01:40"), "wait 2s",
			send(1, "00:00:30")}, 45 * time.Second},
		"no delay is so long": {[]string{minutes, send(0, "00:01:11", "00:01:12"), `send 0 {"ts":"1900-01-01T00:00:00Z"}`}, 0},
		"no delay helps a row that is put before its window": {[]string{"deploy 1 {input: {time: ts}, steps: [{window: 1m}, {aggregate: {values: {old: min(old)}}}, {time: old}, {window: 1m}, " + countSteps + "]}",
			`send 0 {"ts":"2020-01-01T00:00:01Z","old":"2020-01-01T00:00:01Z"} {"ts":"2020-01-01T00:01:10Z","old":"2019-01-01T00:00:00Z"}`, "wait 10m"}, 0},
	} {
		for _, crashing := range []bool{false, true} {
			if got := latenessOf(t, crashing, test.commands...).Needs; len(got) != 1 || got[0].Delay != test.want {
				t.Errorf("%s, with crashes %t: the needs are %v, want %s", name, crashing, got, test.want)
			}
		}
	}
}

// Traffic comes with pauses, on lanes that fall idle, and some of it is old. Sent again with the delay that it needed, none is late.
func TestTheDelayThatWasNeededCatchesAll(t *testing.T) {
	steps := []string{"{window: 10s}, " + countSteps, "{window: {size: 30s, every: 10s}}, " + countSteps, "{window: {gap: 5s}}, " + countSteps,
		"{running: {values: {n: count()}}}", "{time: ts}, {window: 10s}, " + countSteps}
	var advised int
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		job := "deploy 3 {input: {time: ts, idle: 5s, delay: %[1]s}, steps: [" + steps[int(seed)%len(steps)] + "]}"
		inputs := []string{""}
		if seed%6 == 5 {
			job = "deploy 3 {inputs: {l: {time: ts, idle: 5s, delay: %[1]s}, r: {time: ts, idle: 2s, delay: %[2]s}}, " +
				"steps: [{window: 10s}, {join: {left: {input: l, key: ts}, right: {input: r, key: ts}}}]}"
			inputs = []string{"Input=l", "Input=r"}
		}
		var traffic []string
		now := time.Date(2026, time.March, 1, 10, 0, 0, 0, time.UTC).AddDate(-random.IntN(2), 0, 0)
		for range 25 {
			pause := []time.Duration{300 * time.Millisecond, time.Second, time.Second, 4 * time.Second, 25 * time.Second}[random.IntN(5)]
			age := []int{0, 0, 0, 3, 12, 40}[random.IntN(6)]
			now = now.Add(pause)
			traffic = append(traffic, fmt.Sprint("wait ", pause), fmt.Sprintf(`send %d %s {"ts":%q}`, random.IntN(3), inputs[random.IntN(len(inputs))],
				now.Add(-time.Duration(age)*time.Second).Format(time.RFC3339Nano)))
		}
		needsWith := func(left, right time.Duration) []wire.LateNeed {
			deploy, _, _ := strings.Cut(fmt.Sprintf(job, left, right), "%!")
			return latenessOf(t, seed%4 == 3, slices.Concat([]string{deploy}, traffic)...).Needs
		}
		needs := needsWith(time.Second, 3*time.Second)
		if len(needs) == 0 {
			continue
		}
		advised++
		delay := needs[len(needs)-1].Delay
		if needs[0].Delay == 0 || delay > 2*time.Minute {
			t.Errorf("seed %d: the needs are %v", seed, needs)
		} else if still := needsWith(delay, max(delay, 3*time.Second)); len(still) > 0 {
			t.Errorf("seed %d: with a delay of %s, the needs are still %v", seed, delay, still)
		}
	}
	if advised < 40 {
		t.Errorf("only %d runs had late records", advised)
	}
}
