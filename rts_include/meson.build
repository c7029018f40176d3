# The headers that the emitter copies from, each as the string rts_NAME_text.
rts_texts = []
foreach name : ['scalar', 'host', 'device', 'cuda', 'opencl', 'lanes']
  rts_texts += custom_target(
    input: name + '.h',
    output: name + '_text.c',
    command: [embed, '@OUTPUT@', 'rts_' + name + '_text', '@INPUT@'],
  )
endforeach
