// pathsum._core: the library's functions on plain data. _core.pyi describes it.

#include <algorithm>

#include "commands.hpp"
#include "convert.hpp"
#include "pathsum/files.hpp"
#include "report/fields.hpp"

namespace pathsum::python {
namespace {

using Data = nb::handle;

/// `options` is a dict of the fields of Options, and `progress`.
template <class Work>
auto run(Data options, const Work& work) {
  const nb::object progress = nb::cast<nb::dict>(options).get("progress", nb::none());
  return Run(from_python<Options>(options), progress)(work);
}

/// `from` and `to` hold point after point.
std::vector<KernelPoint> points_of(const ConstArray& from, const ConstArray& to, const ConstArray& time) {
  if (from.size() != to.size() || from.size() % std::max<std::size_t>(time.size(), 1) != 0)
    throw std::logic_error("The end points were not broadcast.");
  std::vector<KernelPoint> points(time.size());
  for (std::size_t n = 0; n < points.size(); ++n) {
    const std::size_t d = from.size() / time.size();
    points[n] = {{from.data() + n * d, from.data() + (n + 1) * d},
                 {to.data() + n * d, to.data() + (n + 1) * d},
                 time.data()[n]};
  }
  return points;
}

void bind_solvers(nb::module_& module) {
  module.def("dimensions", [](Data problem) { return dimensions(from_python<Problem>(problem)); });
  module.def("betas_of", [](Data problem, Data temperatures) {
    const auto asked = from_python<Problem>(problem);
    auto numbers = from_python<std::vector<double>>(temperatures);
    for (double& number : numbers) number = beta_of(asked, number);
    return to_python(numbers);
  });
  module.def("kernel", [](Data problem, const ConstArray& from, const ConstArray& to, const ConstArray& time,
                          Data options) {
    const auto asked = from_python<Problem>(problem);
    return to_python(
        run(options, [&](const Options& how) { return kernel(asked, points_of(from, to, time), how); }));
  });
  module.def("thermo", [](Data problem, Data betas, Data options) {
    const auto asked = from_python<Problem>(problem);
    const auto numbers = from_python<std::vector<double>>(betas);
    return to_python(run(options, [&](const Options& how) { return thermo(asked, numbers, how); }));
  });
  module.def("ground", [](Data problem, Data options) {
    const auto asked = from_python<Problem>(problem);
    return to_python(run(options, [&](const Options& how) { return ground(asked, how); }));
  });
  module.def("paths", [](Data problem, Data point, std::size_t count, Data options) {
    const auto asked = from_python<Problem>(problem);
    const auto ends = from_python<KernelPoint>(point);
    return to_python(run(options, [&](const Options& how) { return paths(asked, ends, count, how); }));
  });
}

/// What Model and Regressor have in common.
template <class Saved>
nb::class_<Saved> bind_saved(nb::module_& module, const char* name) {
  return nb::class_<Saved>(module, name)
      .def_static("load", [](const nb::bytes& path) { return Saved::load(path.c_str()); })
      .def("save", [](const Saved& self, const nb::bytes& path) { self.save(path.c_str()); })
      .def("training", [](const Saved& self) { return to_python(self.training()); })
      .def("__getstate__", &Saved::to_json)
      .def("__setstate__",
           [](Saved& self, const std::string& text) { new (&self) Saved(Saved::from_json(text)); });
}

void bind_model(nb::module_& module) {
  bind_saved<Model>(module, "Model")
      .def("problem", [](const Model& self) { return to_python(self.problem()); })
      .def("range", [](const Model& self) { return to_python(self.range()); })
      .def("oscillator_table",
           [](const Model& self, Data changes) {
             return self.oscillator_table(from_python<Changes>(changes));
           })
      .def("kernel",
           [](const Model& self, const ConstArray& from, const ConstArray& to, const ConstArray& time,
              Data changes, Data options) {
             const auto changed = from_python<Changes>(changes);
             return to_python(run(options, [&](const Options& how) {
               return self.kernel(points_of(from, to, time), changed, how);
             }));
           })
      .def("evaluate",
           [](const Model& self, const ConstArray& from, const ConstArray& to, const ConstArray& time,
              const MutableArray& real, const MutableArray& imag, Data changes, Data options) {
             const auto changed = from_python<Changes>(changes);
             return run(options, [&](const Options& how) {
               self.evaluate(span_of(from), span_of(to), span_of(time), span_of(real), span_of(imag), changed,
                             how);
               return std::ranges::any_of(span_of(imag), [](double part) { return part != 0.0; });
             });
           });
  module.def("train", [](Data problem, Data range, const nb::bytes& checkpoint, bool resume, Data options) {
    const auto asked = from_python<Problem>(problem);
    const auto box = from_python<TrainingRange>(range);
    std::optional<Checkpoint> state;
    if (checkpoint.size() > 0) state = {checkpoint.c_str(), resume};
    return run(options, [&](const Options& how) { return train(asked, box, how, state); });
  });
}

void bind_regressor(nb::module_& module) {
  bind_saved<Regressor>(module, "Regressor")
      .def("input_names", [](const Regressor& self) { return to_python(self.input_names()); })
      .def("output_names", [](const Regressor& self) { return to_python(self.output_names()); })
      .def("options", [](const Regressor& self) { return to_python(self.options()); })
      .def("parameter_count", &Regressor::parameter_count)
      .def("predict", [](const Regressor& self, const ConstArray& inputs, Data options) {
        return array_of(run(options, [&](const Options& how) { return self.predict(span_of(inputs), how); }));
      });
  module.def("fit", [](Data samples, Data fit_options, Data options) {
    const auto examples = from_python<Samples>(samples);
    const auto network = from_python<FitOptions>(fit_options);
    return run(options, [&](const Options& how) { return fit(examples, network, how); });
  });
}

void bind_text(nb::module_& module) {
  module.def("version", &version);
  module.def("to_text", [](Data report) { return to_text(from_python<Report>(report)); });
  module.def("to_json", [](Data report) { return to_json(from_python<Report>(report)); });
  module.def("to_csv", [](Data report) { return to_csv(from_python<Report>(report)); });
  module.def("paths_to_csv", [](Data drawn) { return to_csv(from_python<Paths>(drawn)); });
  module.def("to_html", [](Data report) { return to_html(from_python<Report>(report)); });
  module.def("with_error", [](Data estimate) { return with_error(from_python<Estimate>(estimate)); });
  module.def("read_text",
             [](const nb::bytes& path, std::size_t limit) { return read_text(path.c_str(), limit); });
  module.def("read_table", [](const nb::bytes& path, Data names) {
    const Table table = Table::read(path.c_str());
    std::vector<std::size_t> columns;
    for (const auto& name : from_python<std::vector<std::string>>(names))
      columns.push_back(table.column(name));
    return nb::make_tuple(array_of(table.numbers(columns)), to_python(table.skipped()));
  });
  module.def("run_command", [](const nb::list& arguments) {
    std::vector<const char*> words;
    for (const nb::handle word : arguments) words.push_back(nb::cast<nb::bytes>(word).c_str());
    words.push_back(nullptr);
    return cli::run(static_cast<int>(arguments.size()), words.data());
  });
}

void translate(const std::exception_ptr& exception, void* /*payload*/) {
  try {
    std::rethrow_exception(exception);
  } catch (const InputError& error) {
    // A message may quote a file that is not UTF-8.
    const nb::object message = nb::bytes(error.what()).attr("decode")("utf-8", "replace");
    const nb::object raised = nb::module_::import_("pathsum._errors").attr("input_error")(message);
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  }
}

}  // namespace
}  // namespace pathsum::python

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param): nanobind's signature
  using namespace pathsum::python;
  nb::set_leak_warnings(false);  // a model that is alive at exit is no leak
  nb::register_exception_translator(translate);
  bind_solvers(module);
  bind_regressor(module);
  bind_model(module);
  bind_text(module);
}
