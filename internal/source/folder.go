package source

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gctriage/gctriage/internal/capture/evidence"
)

var (
	errEmpty = vacant{errors.New("empty; fetch it again")}
	errGit   = vacant{errors.New("a repository's own files; give the folder with the evidence")}
)

// folder is the files under a path. They are listed before any is read, so that too many
// are refused at once.
func folder(root string) archive {
	return archive{walk: func(ctx context.Context, visit func(member) error) error {
		members, err := listFolder(ctx, root)
		for i := 0; i < len(members) && err == nil; i++ {
			err = visit(members[i])
		}
		return err
	}}
}

// listFolder goes in the order of the names, and follows no link below the root.
func listFolder(ctx context.Context, root string) (members []member, err error) {
	// The separator at its end makes a root that is a link stand for its folder.
	root += string(filepath.Separator)
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, failure error) error {
		if path == root {
			return fileError(failure)
		}
		if len(members) >= maxMembers {
			return errTooManyMembers
		}
		name, err := filepath.Rel(root, path)
		m := member{evidence.File(path), entry.Type()}
		m.Name = filepath.ToSlash(name)
		switch {
		case failure != nil: // of a folder that cannot be listed
			m.Open, m.mode = failing(failure), 0
		case entry.IsDir() && entry.Name() == ".git":
			m.Open, m.mode, err = failing(errGit), 0, fs.SkipDir
		case isEmpty(entry):
			// Files of the kernel's claim to be empty too, and reading one may never end.
			m.Open = failing(errEmpty)
		}
		members = append(members, m)
		return cmp.Or(ctx.Err(), err)
	})
	return members, err
}

func isEmpty(entry fs.DirEntry) bool {
	info, err := entry.Info()
	return err == nil && info.Size() == 0
}

// IsEvidenceIn reports whether a file, which may be nil, is one that reading a folder would use.
func IsEvidenceIn(ctx context.Context, root string, file fs.FileInfo) bool {
	if file == nil || !file.Mode().IsRegular() || file.Size() == 0 {
		return false
	}
	members, _ := listFolder(ctx, root) // an error comes again when the folder is read
	return slices.ContainsFunc(members, func(m member) bool {
		if info, err := os.Lstat(filepath.Join(root, m.Name)); err != nil || !os.SameFile(info, file) {
			return false
		}
		_, err := Read(ctx, evidence.Set{Items: []evidence.Item{m.Item}})
		return err == nil
	})
}
