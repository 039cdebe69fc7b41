" Vim syntax file for kgen's kspec language.
if exists('b:current_syntax')
  finish
endif
let s:cpo = &cpoptions
set cpoptions&vim

syntax keyword kspecKeyword module import type struct const extern let var
syntax keyword kspecKeyword op fn nextgroup=kspecName skipwhite
syntax keyword kspecConditional if else
syntax keyword kspecRepeat for while
syntax keyword kspecStatement break continue return
syntax keyword kspecConstant true false pi inf nan
syntax keyword kspecType bool i8 i16 i32 i64 u8 u16 u32 u64 f16 bf16 f32 f64 c64 c128
syntax keyword kspecType Float Half Complex Signed Unsigned

" These words are not reserved, so each counts only where a name could not stand.
syntax match kspecRepeat /\%(\w\s\+\)\@40<=in\%(\s\+[-(0-9A-Za-z_]\)\@=/
syntax match kspecKeyword /\<\%(optional\|given\|resize\|inout\)\ze\s\+\h\w*\s*:/
syntax match kspecKeyword /\%(:\s*\)\@40<=like\ze\s\+\h/
syntax match kspecKeyword /\<packed\ze\s\+struct\>/
syntax match kspecKeyword /\<from\ze\s*"/

" A value never hides a function, so only a call is marked.
for s:names in [
      \ 'abs acos acosh all any arg argmax argmin argsort asin asinh atan atan2 atanh batch_index',
      \ 'bitcast cbrt ceil clamp clz common complex conj copysign cos cosh count ctz cummax cummin',
      \ 'cumprod cumsum div epsilon erf erfc exp exp2 expm1 exponent floor fma fmod highest hypot',
      \ 'imag isfinite isinf isnan ldexp log log10 log1p log2 lossy lower_bound lowest mantissa max mean',
      \ 'min mod normal popcount pow prod real reduce rint round rsqrt saturate scan sign sin sinh',
      \ 'sort sqrt sum tan tanh trunc uniform unique upper_bound wide',
      \ ]
  execute 'syntax match kspecBuiltin /\<\%(' . substitute(s:names, ' ', '\\|', 'g') . '\)\ze\s*(/'
endfor
unlet s:names

syntax match kspecName /\h\w*/ contained
syntax match kspecAttribute /@\h\w*/
syntax match kspecString /"[^"]*"/

" In 0..3 the dots belong to neither number.
syntax match kspecNumber /\%(\<\d\+\%(\.\.\@!\d*\)\=\|\.\d\+\)\%([eE][-+]\=\d\+\)\=[fF]\=/
syntax match kspecNumber /\<0[xX]\x*\%(\.\.\@!\x*\)\=\%([pP][-+]\=\d\+[fF]\=\)\=/
syntax match kspecOperator /\.\.\|->/

syntax match kspecComment /\%(#\|\/\/\).*/ contains=@Spell
syntax match kspecDocComment /\%(^\s*\)\@<=\/\/\/\/\@!.*/ contains=@Spell
syntax region kspecComment start=/\/\*/ end=/\*\// contains=@Spell
syntax sync fromstart

highlight default link kspecKeyword Keyword
highlight default link kspecConditional Conditional
highlight default link kspecRepeat Repeat
highlight default link kspecStatement Statement
highlight default link kspecConstant Constant
highlight default link kspecType Type
highlight default link kspecBuiltin Function
highlight default link kspecName Identifier
highlight default link kspecAttribute PreProc
highlight default link kspecString String
highlight default link kspecNumber Number
highlight default link kspecOperator Operator
highlight default link kspecComment Comment
highlight default link kspecDocComment SpecialComment

let b:current_syntax = 'kspec'
let &cpoptions = s:cpo
unlet s:cpo
