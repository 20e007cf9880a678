package extension

import (
	"errors"
	"fmt"
	"path"
	"runtime"
	"strings"
)

// maxCauseBytes bounds what users' code can say in a reject.
const maxCauseBytes = 2 << 10

// guard runs users' code. The error that it returns is plain text, and runs none.
func guard(run func() error) (err error) {
	defer func() {
		if thrown := recover(); thrown != nil {
			err = cause(fmt.Sprintf("panic%s: %v", panicPlace(), thrown))
		}
	}()
	if err := run(); err != nil {
		return cause(err.Error())
	}
	return nil
}

func cause(text string) error {
	if len(text) > maxCauseBytes {
		text = text[:maxCauseBytes] + "…"
	}
	if text == "" {
		text = "an error with no message"
	}
	return errors.New(strings.ToValidUTF8(text, "\uFFFD"))
}

// panicPlace names the line that is panicking. It leaves out the folder, which differs between builds.
func panicPlace() string {
	var callers [32]uintptr
	frames, panicking := runtime.CallersFrames(callers[:runtime.Callers(0, callers[:])]), false
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if panicking && !strings.HasPrefix(frame.Function, "runtime.") && !strings.HasPrefix(frame.Function, "internal/runtime/") {
			return fmt.Sprintf(" at %s:%d", path.Base(frame.File), frame.Line)
		}
		panicking = panicking || frame.Function == "runtime.gopanic"
	}
	return ""
}
