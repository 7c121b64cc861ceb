package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/plinth/plinth/internal/clock"
)

const (
	barWidth     = 24
	firstPoll    = 20 * time.Millisecond
	slowestPoll  = 250 * time.Millisecond
	clearTheLine = "\r\x1b[K"
)

// progressBar redraws one line of standard error, if that is a terminal.
type progressBar struct{ terminal io.Writer }

func (a *app) progressBar() *progressBar {
	if file, ok := a.Stderr.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return &progressBar{file}
	}
	return &progressBar{io.Discard}
}

func (b *progressBar) show(share float64, label string) {
	filled := min(barWidth, int(share*barWidth))
	_, _ = fmt.Fprintf(b.terminal, "%s[%-*s] %3.0f%% %.40s", clearTheLine, barWidth, strings.Repeat("#", filled), 100*share, printable(label))
}

func (b *progressBar) clear() { _, _ = fmt.Fprint(b.terminal, clearTheLine) }

// poll calls check until it reports that the work is over.
func (a *app) poll(ctx context.Context, check func(*progressBar) (over bool, err error)) error {
	bar := a.progressBar()
	defer bar.clear()
	for pause := firstPoll; ; pause = min(2*pause, slowestPoll) {
		if over, err := check(bar); over || err != nil {
			return err
		}
		if clock.Sleep(ctx, pause) != nil {
			return ctx.Err()
		}
	}
}
