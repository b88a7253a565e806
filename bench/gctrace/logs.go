//go:build unix

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
)

// A program makes up the lines of a steady service.
type program struct {
	random *rand.Rand
	cycle  int
	live   int
}

func newProgram() *program { return &program{random: rand.New(rand.NewPCG(1, 2)), live: 40} }

func (p *program) gcLine() string {
	p.cycle++
	goal, pause, mark := 2*p.live, p.random.IntN(40)+10, p.random.IntN(30)+10
	p.live = 40 + p.random.IntN(5)
	return fmt.Sprintf("gc %d @%.3fs 4%%: 0.0%d+%d+0.0%d ms clock, 0.0%d+1.2/%d/7.5+0.0%d ms cpu, %d->%d->%d MB, %d MB goal, 0 MB stacks, 0 MB globals, 2 P",
		p.cycle, float64(p.cycle)*0.25, pause, mark, pause, 2*pause, mark/2, 2*pause, goal-3, goal-1, p.live, goal)
}

func (p *program) ownLine() string {
	return fmt.Sprintf(`2026/01/02 15:04:%02d INFO handled request method=GET path=/api/packages/%d status=200 trace=%016x duration=%dms`,
		p.random.IntN(60), p.random.IntN(100_000), p.random.Uint64(), p.random.IntN(300))
}

func plain(line string) string { return line }

func docker(line string) string {
	text, _ := json.Marshal(line + "\n") // a string always encodes
	return `{"log":` + string(text) + `,"stream":"stderr","time":"2026-01-02T15:04:05.123456789Z"}`
}

// writeLog writes a GC line and then others of the program's, over and over,
// until the log has the cycles or the bytes.
func writeLog(path string, wrap func(string) string, others, cycles, bytes int) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	defer f.Close()
	w, p := bufio.NewWriterSize(f, 1<<20), newProgram()
	own := make([]string, 10_000)
	for i := range own {
		own[i] = wrap(p.ownLine()) + "\n"
	}
	for size := 0; p.cycle < cycles && size < bytes; {
		lines := []string{wrap(p.gcLine()) + "\n"}
		for range others {
			lines = append(lines, own[p.random.IntN(len(own))])
		}
		for _, line := range lines {
			size += len(line)
			_, _ = w.WriteString(line) // Flush gives any error
		}
	}
	return w.Flush()
}
