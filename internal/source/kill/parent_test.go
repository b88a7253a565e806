package kill_test

import (
	"testing"

	"github.com/gctriage/gctriage/internal/recording"
)

func TestParent(t *testing.T) {
	for line, want := range map[string]string{
		"signal: killed":                        "Killed",
		"    exit status 137":                   "Killed",
		"Killed":                                "Killed",
		"Killed: 9":                             "Killed",
		"Command terminated by signal 9":        "Killed",
		"command terminated with exit code 137": "Killed",
		"make: *** [Makefile:4: run] Error 137": "Killed",
		"api-1  | signal: killed":               "Killed",
		"[pod/api-0/app] Killed":                "Killed",

		"Mar  5 03:12:09 n1 run.sh[7]: signal: killed":                          "Killed At=Mar 5 03:12:09",
		"2024-03-05T03:12:09.1Z ##[error]Process completed with exit code 137.": "Killed At=2024-03-05 03:12:09 UTC",
		"./run.sh: line 3:   123 Killed                  KEY=x ./bin/api -v":    "Killed Program=api PID=123",
		`/run.sh: line 3: 123456 Killed                  "$@"`:                  "Killed PID=123456",
		"bash:  2724 Killed                  ./api":                             "Killed Program=api PID=2724",
		"[1]+  Killed                  ./a-very-long-name-indeed":               "Killed Program=a-very-long-nam",
		"[1]    123 killed     ./api":                                           "Killed Program=api PID=123",
		"zsh: killed     ./api":                                                 "Killed Program=api",
		"fish: Job 1, './api' terminated by signal SIGKILL (Forced quit)":       "Killed Program=api",
		"api-1 exited with code 137":                                            "Killed Container=api-1",
		"WARN exited: api (terminated by SIGKILL; not expected)":                "Killed Program=api",

		// These are of another status, or are a program's words about its own child.
		"exit status 1370": "",
		`level=error msg="convert failed" err="signal: killed"`:   "",
		`{"level":"error","msg":"failed","err":"signal: killed"}`: "",
		"2024/03/05 03:12:09 signal: killed":                      "",
		"2024-03-05T03:12:09Z ERROR signal: killed":               "",
		"2024-03-05T03:12:09Z ERROR ffmpeg: signal: killed":       "",
		"api-1  | git: exit status 137":                           "",
		"the worker exited with code 137":                         "",
		"Job Killed":                                              "",
	} {
		check(t, recording.Parent, []sample{{line, line, want}})
	}
}
