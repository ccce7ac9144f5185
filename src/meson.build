# Builds the definitions as static libraries: one for each component and each entry of `definition_builds`.
# `compiled[BUILD][COMPONENT]` is the dependency that selects separate compilation and links the library.

definition_sources = {'cpp': files('weft.cpp'), 'cuda': files('weft.cu')}
install_data('weft.cpp', 'weft.cu', install_dir: 'share/weft')
separate_compilation = '-DWEFT_SEPARATE_COMPILATION'

components = {
  'core': {'cpp': weft_dep, 'cuda': weft_dep},
  'linalg': {'cpp': weft_linalg_dep, 'cuda': weft_linalg_cuda_dep},
  'fft': {'cpp': weft_fft_dep, 'cuda': weft_fft_cuda_dep},
  'io': {'cpp': weft_io_dep, 'cuda': weft_io_dep},
  'npz': {'cpp': weft_npz_dep, 'cuda': weft_npz_dep},
  'dlpack': {'cpp': weft_dlpack_dep, 'cuda': weft_dlpack_dep},
  'distributed': {'cpp': weft_distributed_dep, 'cuda': weft_distributed_cuda_dep},
}

compiled = {}
foreach build_name, settings : definition_builds
  language = settings['language']
  build_deps = {}
  foreach component, header_deps : components
    required_deps = [header_deps[language]]
    component_args = []
    if component != 'core'
      required_deps += [build_deps['core']]
      component_args = ['-DWEFT_OMIT_CORE', '-DWEFT_IMPLEMENT_' + component.to_upper()]
    endif
    library = static_library(
      f'weft_@component@_@build_name@',
      definition_sources[language],
      dependencies: required_deps,
      override_options: settings['options'],
      build_by_default: false,
      kwargs: {language + '_args': [component_args, settings['args']]},
    )
    build_deps += {
      component: declare_dependency(
        compile_args: separate_compilation,
        link_args: settings.get('link_args', []),
        link_with: library,
        dependencies: required_deps,
      ),
    }
  endforeach
  compiled += {build_name: build_deps}
endforeach

foreach device, suffix : have_cuda ? {'cpu': '', 'gpu': '-cuda'} : {'cpu': ''}
  foreach component, library_dep : compiled[device]
    prefix = component == 'core' ? 'weft' : 'weft-' + component
    meson.override_dependency(prefix + '-compiled' + suffix, library_dep)
  endforeach
endforeach
