" Writes a letter for each character of the buffer, by how it is highlighted, to marks.found.
let s:letters = {'Keyword': 'k', 'Conditional': 'k', 'Repeat': 'k', 'Statement': 'k', 'Constant': 'v',
      \ 'Type': 't', 'Function': 'f', 'Identifier': 'i', 'PreProc': 'a', 'String': 's', 'Number': 'n',
      \ 'Comment': 'c', 'SpecialComment': 'd'}

function! s:Mark(line, column) abort
  let group = synIDattr(synID(a:line, a:column, 1), 'name')
  let link = empty(group) ? '' : matchstr(execute('highlight ' . group), 'links to \zs\w\+')
  return get(s:letters, link, getline(a:line)[a:column - 1] ==# ' ' ? ' ' : '.')
endfunction

call writefile(map(range(1, line('$')),
      \ {_, line -> join(map(range(1, len(getline(line))), {_, column -> s:Mark(line, column)}), '')}), 'marks.found')
