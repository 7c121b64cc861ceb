package main

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

// child is a system's process.
type child struct{ *exec.Cmd }

func (l *lab) command(env []string, name string, args ...string) child {
	command := exec.CommandContext(l.ctx, name, args...)
	command.Env, command.Stderr = append(os.Environ(), env...), os.Stderr
	return child{command}
}

func (c child) pids() []int { return []int{c.Process.Pid} }

func (c child) close() {
	_ = c.Process.Signal(syscall.SIGTERM)
	_ = c.Wait()
}

type megabytes uint64

func (m megabytes) String() string { return fmt.Sprintf("%d MB", m) }

// footprint adds up the CPU time and resident memory of processes and their descendants.
func footprint(pids ...int) (cpu time.Duration, memory megabytes) {
	for i := 0; i < len(pids); i++ {
		p, err := process.NewProcess(int32(pids[i]))
		if err != nil {
			continue // it has just ended
		}
		if times, err := p.Times(); err == nil {
			cpu += time.Duration((times.User + times.System) * float64(time.Second))
		}
		if info, err := p.MemoryInfo(); err == nil {
			memory += megabytes(info.RSS / 1e6)
		}
		children, _ := p.Children() // having none is an error
		for _, each := range children {
			pids = append(pids, int(each.Pid))
		}
	}
	return cpu, memory
}

func (c child) memory() megabytes {
	_, memory := footprint(c.pids()...)
	return memory
}
