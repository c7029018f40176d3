# Usage in a custom_target: [embed, '@OUTPUT@', 'c_symbol', '@INPUT@']
embed = executable('embed', 'embed.c', native: true)
join_sources = executable('join_sources', 'join_sources.c', native: true)
list_functions = executable('list_functions', 'list_functions.c', native: true)
