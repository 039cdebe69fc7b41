" After :compiler kgen, :make checks the current spec and lists its errors.
if exists('current_compiler')
  finish
endif
let current_compiler = 'kgen'

CompilerSet makeprg=kgen\ --check\ %:S
CompilerSet errorformat=%f:%l:%c:\ %trror:\ %m,%f:%l:%c:\ %tote:\ %m,%f:\ %trror:\ %m,%-G%.%#
