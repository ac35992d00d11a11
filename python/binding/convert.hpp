#pragma once

// Between the library's structs and plain Python data, which pickles and needs no binding per field.

#include <nanobind/stl/complex.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "arrays.hpp"
#include "fields.hpp"
#include "run.hpp"

namespace pathsum::python {

template <class T, template <class...> class Template>
inline constexpr bool is_a = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool is_a<Template<Arguments...>, Template> = true;

template <class T>
concept HasFields = requires(T& self) { for_fields(self, [](const char*, auto&) {}); };

/// T's field names as Python strings, in the order of for_fields. They are made once, and never freed.
template <class T>
const std::vector<nb::handle>& keys_of() {
  static const std::vector<nb::handle> keys = [] {
    std::vector<nb::handle> names;
    const T blank{};
    for_fields(blank,
               [&](const char* name, const auto&) { names.emplace_back(PyUnicode_InternFromString(name)); });
    return names;
  }();
  return keys;
}

/// Fills the record's __dict__ at once, as unpickling does; a frozen dataclass's __init__ is slow.
template <class T>
nb::object record_of(const nb::dict& fields) {
  // Not a static's initialiser: an import may release the GIL, and another thread would block on its guard.
  static nb::handle type;
  if (!type.is_valid())
    type = nb::object(nb::module_::import_("pathsum._records").attr(class_name<T>)).release();
  nb::object record = nb::steal(PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(type.ptr()), 0));
  if (!record.is_valid() || PyObject_GenericSetDict(record.ptr(), fields.ptr(), nullptr) != 0)
    throw nb::python_error();
  return record;
}

template <class T>
nb::object to_python(const T& source) {
  if constexpr (HasFields<T>) {
    nb::dict fields;
    auto key = keys_of<T>().begin();
    for_fields(source, [&](const char*, const auto& field) { fields[*key++] = to_python(field); });
    if constexpr (class_name<T> != nullptr) {
      return record_of<T>(fields);
    } else {
      return fields;
    }
  } else if constexpr (is_a<T, std::optional> || is_a<T, std::shared_ptr>) {
    return source ? to_python(*source) : nb::none();
  } else if constexpr (std::same_as<T, std::vector<double>>) {
    return array_of(source);
  } else if constexpr (is_a<T, std::vector>) {
    nb::list items;
    for (const auto& item : source) items.append(to_python(item));
    return items;
  } else if constexpr (is_a<T, std::map>) {
    nb::dict items;
    for (const auto& [key, item] : source) items[key.c_str()] = to_python(item);
    return items;
  } else if constexpr (std::is_enum_v<T>) {
    return nb::cast(name_of(source));
  } else if constexpr (std::same_as<T, Callback>) {
    return nb::cast(source.dimensions);  // whoever passed the function in still has it
  } else {
    return nb::cast(source, nb::rv_policy::copy);
  }
}

inline void parse_name(std::string_view name, Method& method) { method = method_named(name); }
inline void parse_name(std::string_view name, NetworkKind& network) { network = network_named(name); }
inline void parse_name(std::string_view name, Recipe& recipe) { recipe = recipe_named(name); }
inline void parse_name(std::string_view name, Device& device) { device = device_named(name); }
inline void parse_name(std::string_view name, Status& status) {
  for (const Status known : {Status::ok, Status::metastable, Status::unreliable}) {
    if (name == name_of(known)) status = known;
  }
}

/// A struct comes from a dict or from an object's attributes. None and missing fields keep their defaults.
template <class T>
void read(nb::handle source, T& target, const char* name) {
  if (source.is_none()) return;
  if constexpr (HasFields<T>) {
    const nb::dict fields =
        nb::isinstance<nb::dict>(source) ? nb::borrow<nb::dict>(source) : nb::dict(source.attr("__dict__"));
    auto key = keys_of<T>().begin();
    for_fields(target,
               [&](const char* label, auto& field) { read(fields.get(*key++, nb::none()), field, label); });
  } else if constexpr (is_a<T, std::optional>) {
    read(source, target.emplace(), name);
  } else if constexpr (is_a<T, std::shared_ptr>) {
    target = std::make_shared<typename T::element_type>(nb::cast<const typename T::element_type&>(source));
  } else if constexpr (std::same_as<T, std::vector<double>>) {
    const auto array = nb::cast<ConstArray>(source);
    target.assign(array.data(), array.data() + array.size());
  } else if constexpr (is_a<T, std::vector>) {
    target.clear();
    for (const nb::handle item : source) read(item, target.emplace_back(), name);
  } else if constexpr (is_a<T, std::map>) {
    for (const auto [key, item] : nb::cast<nb::dict>(source)) {
      const std::string text = nb::str(key).c_str();
      if (item.is_none()) throw InputError(text + " can't be None.");
      read(item, target[text], text.c_str());
    }
  } else if constexpr (std::is_enum_v<T>) {
    parse_name(nb::str(source).c_str(), target);
  } else if constexpr (std::same_as<T, Callback>) {
    target = callback_from(source);
  } else if (!nb::try_cast(source, target)) {
    throw InputError(std::string(name) + " can't be " + nb::repr(source).c_str() + ".");
  }
}

template <class T>
T from_python(nb::handle source) {
  T target{};
  read(source, target, "The argument");
  return target;
}

}  // namespace pathsum::python
