"""The annotator, which adds tags, dependency trees and semantic roles to text."""
